"""Pictures that the project draws for itself, to train with."""
