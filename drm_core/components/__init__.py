"""The components that an experiment can vary."""
