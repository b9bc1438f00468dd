"""What each process of the service is made of."""
