"""Constituent pairs, their orientations and the classifiers that predict them."""
