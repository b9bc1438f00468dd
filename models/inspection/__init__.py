"""Inspection: a memory of what good parts look like locally, and how far a part is from it."""
