"""Letting something happen in bursts, but only so often in the long run."""

import time


class RateLimit:
    """A token bucket, kept as the moment up to which its tokens are spent."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._interval, self._window = 1 / per_second, burst / per_second
        self._spent_until = 0.0

    def allows(self) -> bool:
        """Take a token, if there is one."""
        now = time.monotonic()
        due = max(self._spent_until, now - self._window) + self._interval
        if due <= now:
            self._spent_until = due
        return due <= now
