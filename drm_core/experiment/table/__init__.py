"""Reading an ExperimentResult from a user's table."""
