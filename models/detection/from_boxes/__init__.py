"""Detection that was taught by boxed objects."""
