"""The algorithms. They know nothing of caches, experiments, reports or the command line."""
