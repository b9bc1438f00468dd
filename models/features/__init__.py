"""From a picture to a feature vector."""
