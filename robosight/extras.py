"""The optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from robosight.errors import Unavailable


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports: if a package is missing, say which extra brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(
            f'This needs {error.name}. In the checkout of robosight, run: pip install ".[{extra}]"',
            code="missing_extra",
        ) from None
