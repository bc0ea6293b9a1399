"""Finished reordering runs beside each other."""
