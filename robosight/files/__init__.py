"""Folders and archives that users bring."""
