"""The settings of a training, and what its heads report."""
