"""Array helpers that know nothing of pictures or models."""
