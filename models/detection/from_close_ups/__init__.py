"""Detection that was taught by close-ups."""
