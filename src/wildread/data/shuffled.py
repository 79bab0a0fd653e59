"""Sets of any size in a random order, in flat memory."""

from collections.abc import Iterator, Sequence

from wildread.data.labels import LabelledCrop, LabelSet, crops_of
from wildread.data.rng import Rng
from wildread.errors import LabelError

_OPEN_SETS = 16
_POOL_ROWS, _POOL_BYTES = 8192, 64 << 20


def shuffled(sets: Sequence[LabelSet], rng: Rng) -> Iterator[LabelledCrop | LabelError]:
    """Every row once. Parquet rows and a photo's words come in runs, so all pass through a pool that mixes them."""
    pool: list[LabelledCrop | LabelError] = []
    held = 0
    for row in _interleaved(sets, rng):
        pool.append(row)
        held += _size(row)
        while len(pool) > _POOL_ROWS or held > _POOL_BYTES:
            chosen = rng.randrange(len(pool))
            pool[chosen], pool[-1] = pool[-1], pool[chosen]
            held -= _size(pool[-1])
            yield pool.pop()
    rng.shuffle(pool)
    yield from pool


def _size(row: LabelledCrop | LabelError) -> int:
    return len(row.source) if isinstance(row, LabelledCrop) and isinstance(row.source, bytes) else 0


def _interleaved(sets: Sequence[LabelSet], rng: Rng) -> Iterator[LabelledCrop | LabelError]:
    """A few sets at a time, each in proportion to its size."""
    waiting = rng.sample(sets, len(sets))
    running: dict[Iterator[LabelledCrop | LabelError], int] = {}
    while waiting or running:
        while waiting and len(running) < _OPEN_SETS:
            labels = waiting.pop()
            running[crops_of(labels, rng)] = max(labels.crop_count, 1)
        [rows] = rng.choices(list(running), list(running.values()))
        if (row := next(rows, None)) is None:
            del running[rows]
        else:
            yield row
