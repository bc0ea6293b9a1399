"""Dependency and constituency trees."""
