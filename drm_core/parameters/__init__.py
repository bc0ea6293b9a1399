"""Reading, validating and upgrading parameters."""
