"""Spread a stream of jobs over threads, in order and in flat memory."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 3
"""Batches waiting for each thread, so that one slow crop doesn't idle the others."""
_LARGEST_BATCH = 8
"""Each hand-over takes a turn at the GIL, so a long stream goes out several jobs at a time."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container may have a quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text("ascii").split())
        return min(cores, -(-quota // period))
    return cores


def ordered_map(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """Like `map`. The threads last only as long as the call, so a process can fork between calls."""
    if threads == 1:
        yield from map(work, jobs)
        return
    pool, stream = ThreadPoolExecutor(threads), iter(jobs)
    waiting: deque[Future[list[Result]]] = deque()
    try:
        for handed_out in itertools.count():
            if not (batch := list(itertools.islice(stream, min(1 + handed_out // (4 * threads), _LARGEST_BATCH)))):
                break
            waiting.append(pool.submit(lambda batch: [work(job) for job in batch], batch))
            if len(waiting) >= threads * _AHEAD:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
