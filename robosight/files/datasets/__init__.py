"""The one reader of data sets, for the command line, the client, HTTP and the console. Begin at `reader`."""
