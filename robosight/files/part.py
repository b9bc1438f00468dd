"""A file inside a larger one."""

import io
from dataclasses import dataclass
from typing import IO


@dataclass(slots=True)
class Part:
    """One file or field of a body: a stretch of a file that all the parts share."""

    name: str
    source: IO[bytes]
    start: int
    size: int

    @classmethod
    def of(cls, name: str, data: bytes) -> "Part":
        """Wrap bytes that are in memory."""
        return cls(name, io.BytesIO(data), 0, len(data))

    def read(self, most: int | None = None, offset: int = 0) -> bytes:
        """Give the part's bytes, or `most` of them from `offset`."""
        left = max(self.size - offset, 0)
        self.source.seek(self.start + offset)
        return self.source.read(left if most is None else min(most, left))
