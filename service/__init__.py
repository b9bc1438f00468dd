"""The store, teaching, routes, streams and the web console."""
