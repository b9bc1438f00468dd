"""The HTTP API, one file a subject. A route parses, calls one function and returns."""
