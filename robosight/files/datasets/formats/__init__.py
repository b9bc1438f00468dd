"""One reader for each format of label files."""
