"""The one model of an experiment: variants by replicates give evaluations, and those a result."""
