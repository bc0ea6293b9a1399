"""The phrase-based model and its decoder."""
