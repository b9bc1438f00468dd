"""What the decoder must know of each kind of file, and of unencoded pixels."""
