"""Everything that lasts longer than a request: cameras, watches and their events."""

from robosight.service.live.hub import Live

__all__ = ["Live"]
