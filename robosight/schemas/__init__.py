"""What goes over the wire, shared by the service, the client and the command line."""
