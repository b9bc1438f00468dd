"""Detection by sliding correlation filters."""
