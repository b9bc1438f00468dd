"""Thin adapters to the protocols of robots. Each needs its extra, so none is imported here."""
