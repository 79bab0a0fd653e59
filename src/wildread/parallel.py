"""Spread a stream of jobs over threads, in order and in flat memory."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 3
"""Batches waiting for each thread, so that one slow crop doesn't idle the others."""
_LARGEST_BATCH = 8
"""Each hand-over takes a turn at the GIL, so a long stream goes out several jobs at a time."""
_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


@contextmanager
def cancellable(check: Callable[[], None]) -> Iterator[None]:
    """`check` is called before each run of a network in the block, on any of its threads. It raises to end the work."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def check_cancelled() -> None:
    _check.get()()


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_cpu_quotas()])


def _cpu_quotas(root: Path = Path("/")) -> Iterator[int]:
    """In cores: those of the process's control groups and of the groups above them, under cgroup v2 and v1."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_bytes().splitlines():
            _, controllers, group = os.fsdecode(line).split(":", 2)
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            mounts = ["cpu", controllers] if "cpu" in controllers.split(",") else [""] * (not controllers)
            # A container sees its own group at the top of the mount.
            own = Path(group.lstrip("/"))
            for mount, folder in itertools.product(mounts, [own, *own.parents]):
                with suppress(OSError, ValueError):
                    place = root / "sys/fs/cgroup" / mount / folder
                    quota, period = map(int, b" ".join((place / name).read_bytes() for name in files).split())
                    if quota > 0:
                        yield -(-quota // period)


def batched_map(
    work: Callable[[list[Job]], list[Result]], jobs: Iterable[Job], threads: int, largest: int = _LARGEST_BATCH
) -> Iterator[Result]:
    """Like `map`, for work that takes a list. The threads last only as long as the call, so a process can fork later.

    Batches start small, so that a few jobs still reach every thread.
    """
    stream = iter(jobs)
    sizes = (largest if threads == 1 else min(1 + n // (4 * threads), largest) for n in itertools.count())
    batches = itertools.takewhile(bool, (list(itertools.islice(stream, size)) for size in sizes))
    if threads == 1:
        yield from itertools.chain.from_iterable(map(work, batches))
        return
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[list[Result]]] = deque()
    try:
        for batch in batches:
            waiting.append(pool.submit(copy_context().run, work, batch))
            if len(waiting) >= threads * _AHEAD:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ordered_map(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, batched: bool = True
) -> Iterator[Result]:
    """`batched_map` for work that takes one job. Slow jobs with large results are better not `batched`."""
    largest = _LARGEST_BATCH if batched else 1
    yield from (
        map(work, jobs) if threads == 1 else batched_map(lambda batch: list(map(work, batch)), jobs, threads, largest)
    )
