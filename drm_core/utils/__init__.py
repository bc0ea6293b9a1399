"""Arrays, compilation, fingerprints, seeds and errors."""
