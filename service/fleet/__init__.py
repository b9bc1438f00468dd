"""Moving models between services."""
