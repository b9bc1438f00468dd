"""From uploads to stored examples."""
