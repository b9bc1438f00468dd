"""Learning the backgrounds of a fixed camera from examples that have no box."""
