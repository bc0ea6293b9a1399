"""Estimates and tests, as functions of arrays of scores."""
