"""The reordering classifier."""
