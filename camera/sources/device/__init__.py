"""USB cameras and capture cards."""
