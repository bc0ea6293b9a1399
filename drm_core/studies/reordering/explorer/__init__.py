"""A finished run, one sentence at a time."""
