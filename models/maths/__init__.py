"""Arithmetic on arrays, boxes and maps, which knows nothing of a model."""
