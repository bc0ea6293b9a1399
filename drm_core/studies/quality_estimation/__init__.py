"""The quality-estimation study (Kaljahi et al. 2013)."""
