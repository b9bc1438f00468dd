"""Telling an object from the background of a fixed camera, so that what all pictures share is no evidence."""
