"""The reordering study (Kazemi et al. 2017)."""
