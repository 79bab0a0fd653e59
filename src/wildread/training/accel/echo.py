"""Keep a GPU fed: show each batch several times, changed anew on the card."""

import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from wildread.training.accel.augment import changed
from wildread.training.tasks.objective import AnyBatch, on_device

_MOST_SHOWINGS = 8
_WAIT = 100
"""For about this many new batches, so that the network has forgotten a batch by the time of its echo."""


def echoed(batches: Iterable[AnyBatch], showings: int | None, device: torch.device, seed: str) -> Iterator[AnyBatch]:
    """With no number of `showings`, an echo is shown only while the next new batch isn't ready."""
    rng, waiting, echoes = random.Random(seed), list[AnyBatch](), (showings or _MOST_SHOWINGS) - 1
    generator = torch.Generator(device).manual_seed(rng.getrandbits(63))
    for number, (batch, next_is_ready) in enumerate(_fetched_ahead(batches)):
        yield (batch := on_device(batch, device))
        waiting += [batch] * echoes
        while len(waiting) > min(number / 3, _WAIT) * echoes:  # the wait grows, or the card would start idle
            echo = waiting.pop(rng.randrange(len(waiting)))
            if showings or not next_is_ready():
                yield changed(echo, generator)


def _fetched_ahead(batches: Iterable[AnyBatch]) -> Iterator[tuple[AnyBatch, Callable[[], bool]]]:
    stream = iter(batches)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, stream, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, stream, None)
            yield batch, coming.done
