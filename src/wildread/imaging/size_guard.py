"""Pillow's size guard is lower than our limit. It is global and protects the rest of the program, so it stays as it is.

Since Pillow 13, its plugins apply it as they parse a header. `unguarded` lifts it for that, on its own thread only.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from PIL import Image

_lifted = ContextVar("lifted", default=False)
_pillows_check = Image._decompression_bomb_check


def _check(size: tuple[int, int], **options: Any) -> None:
    if not _lifted.get():
        _pillows_check(size, **options)


Image._decompression_bomb_check = _check


@contextmanager
def unguarded() -> Iterator[None]:
    """Only for a block that decodes no pixels."""
    token = _lifted.set(True)
    try:
        yield
    finally:
        _lifted.reset(token)
