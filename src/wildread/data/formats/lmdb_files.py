"""LMDB, as clovaai's benchmark and PARSeq write it."""

import itertools
import threading
from collections.abc import Iterator
from pathlib import Path
from random import Random

from wildread.data.formats.entry import Entry, NoLabelsError, Row, scattered, tidy
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError, needing_extra

with needing_extra("data", "LMDB"):
    import lmdb

_LOT = 32
_one_at_a_time = threading.Lock()  # LMDB forbids a process to open a file twice


class LmdbRows:
    def __init__(self, path: Path, options: LabelOptions) -> None:
        self.path, self._encoding = path, options.encoding or "UTF-8"
        [count] = self._get([b"num-samples"])
        if not (count and count.strip().isdigit()):
            raise NoLabelsError(f"{path}: this LMDB has no count under the key num-samples")
        self._count = int(count)
        before, first, last, after = self._get([b"label-%09d" % n for n in (0, 1, self._count, self._count + 1)])
        self._first = 0 if before is not None and last is None else 1
        if after is not None or (self._count and first is None and before is None):
            raise LabelError(f"{path}: num-samples is {self._count}, which doesn't fit the keys label-000000001 and on")

    def __len__(self) -> int:
        return self._count

    def read(self, rng: Random | None = None) -> Iterator[Row]:
        numbers = (self._first + number for number in scattered(self._count, rng))
        while lot := list(itertools.islice(numbers, _LOT)):
            values = self._get([b"%s-%09d" % (kind, number) for number in lot for kind in (b"image", b"label")])
            yield from map(self._row, lot, values[::2], values[1::2], strict=True)

    def _row(self, number: int, image: bytes | None, label: bytes | None) -> Row:
        origin = f"{self.path}, sample {number}"
        if label is None:
            return LabelError(f"{origin}: no key label-{number:09}")
        try:
            return Entry(origin, image or b"", tidy(label.decode(self._encoding)))
        except UnicodeDecodeError:
            return LabelError(f"{origin}: the label is not {self._encoding}; give --encoding")

    def _get(self, keys: list[bytes]) -> list[bytes | None]:
        """Opened anew for each lot, so that its pages don't pile up in this process, and a fork inherits nothing."""
        try:
            with (
                _one_at_a_time,
                lmdb.open(str(self.path), subdir=False, readonly=True, lock=False, readahead=False) as file,
            ):
                # A page past the end of a mapped file would end the process, with no error to catch.
                if (file.info()["last_pgno"] + 1) * file.stat()["psize"] > self.path.stat().st_size:
                    raise LabelError(f"{self.path}: this LMDB is cut off")
                with file.begin() as transaction:
                    return [transaction.get(key) for key in keys]
        except lmdb.Error as error:
            raise LabelError(f"{self.path}: can't be read as LMDB ({error})") from None
