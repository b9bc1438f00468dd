"""Everything that lasts longer than a request: cameras, watches and their events."""
