"""Parallel text: reading, tokenising and splitting."""
