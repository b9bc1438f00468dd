"""Sizes in bytes."""

MB = 1 << 20


def readable(size: int) -> str:
    """Write a number of bytes for a message."""
    return f"{size / MB:g} MB" if size >= MB else f"{size} bytes"
