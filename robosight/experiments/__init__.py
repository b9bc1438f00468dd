"""The experiments of the two papers, run on the recognizers that the service uses."""
