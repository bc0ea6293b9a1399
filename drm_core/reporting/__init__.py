"""Figures, findings and the HTML report."""
