"""Tuning feature weights with batch MIRA."""
