"""A vision service for robots: teach it objects from a few pictures, then ask over HTTP."""

__version__ = "0.1.0"
