"""Quality estimation: segments, tree kernels, baseline features and regression."""
