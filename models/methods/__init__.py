"""The recognizers: from feature vectors to one output for each label."""
