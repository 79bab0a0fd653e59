"""Bound the pixels that threads hold at once, as memory follows those and not the number of images."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from wildread.parallel import usable_cores

_LEAST, _PER_CORE = 100_000_000, 12_500_000
_LARGE = 16_000_000


class PixelBudget:
    """By default, room for a phone's 12-megapixel photo on every core, and for eight at least."""

    def __init__(self, pixels: int | None = None) -> None:
        self.limit = self._free = pixels or max(_LEAST, _PER_CORE * usable_cores())
        self._queue, self._freed, self._thread = threading.Lock(), threading.Condition(), threading.local()

    @contextmanager
    def holding(self, size: tuple[int, int]) -> Iterator[None]:
        """Wait for room. An image larger than the whole goes alone, and a thread that has room already keeps it."""
        if getattr(self._thread, "holds", False):
            yield
            return
        pixels = min(size[0] * size[1], self.limit)
        with self._queue, self._freed:  # the queue keeps small images from passing a large one for ever
            self._freed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        self._thread.holds = True
        try:
            yield
        finally:
            self._thread.holds = False
            if pixels > _LARGE:
                _return_freed_memory()
            with self._freed:
                self._free += pixels
                self._freed.notify()


def _return_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so each would go on holding its largest photo's worth."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
