"""Translation metrics: the registry, their statistics, and the scoring of many outputs."""
