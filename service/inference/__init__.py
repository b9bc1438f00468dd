"""From a request, by whatever interface it came, to a model."""
