"""Extraction and scoring of Hiero rules, and of phrase pairs (rules without gaps)."""
