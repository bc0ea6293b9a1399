"""Bracketed trees: reading, scoring, a PCFG-LA parser, and conversion to dependencies."""
