"""The options and replies of classify, detect, inspect and pick."""
