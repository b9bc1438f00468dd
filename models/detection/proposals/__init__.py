"""Proposing boxes that may hold an object."""
