"""Cached tasks and the executor that runs them."""
