"""Hierarchical and phrase-based translation."""
