"""The compiled kernels; their sources are in src/."""
