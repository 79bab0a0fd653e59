"""Spread a stream of jobs over threads, in order and in flat memory."""

import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path

_AHEAD = 3
"""Batches waiting for each thread, so that one slow crop doesn't idle the others."""
LARGEST_BATCH = 32
"""Each hand-over between threads costs as much as a crop, so a long stream goes out many jobs at a time."""
_LONGEST_WAIT = 0.25
"""For a turn, in seconds. After that a thread goes on without one, so that no slow job holds up the others."""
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


class _Turns(threading.local):
    lock = threading.Lock()
    wanted = held = False

    def take(self) -> None:
        self.held = self.lock.acquire(timeout=_LONGEST_WAIT)

    def give_up(self) -> None:
        if self.held:
            self.held = False
            self.lock.release()


_turns = _Turns()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_Turns, "lock", threading.Lock()))


def _turn(wanted: bool) -> Iterator[None]:
    before = _turns.wanted
    if wanted == before:
        yield
        return
    try:  # Ctrl-C may come during the wait
        _turns.wanted = wanted
        _turns.take() if wanted else _turns.give_up()
        yield
    finally:
        _turns.wanted = before
        _turns.take() if before else _turns.give_up()


@contextmanager
def in_turn() -> Iterator[None]:
    """For a stretch of Python and small arrays, which threads had better run one at a time.

    NumPy lets go of the GIL for microseconds. Threads that pass it to and fro so often are slower than one alone.
    """
    yield from _turn(True)


@contextmanager
def out_of_turn() -> Iterator[None]:
    """For a wait, or long native work, within `in_turn`."""
    yield from _turn(False)


def usable_cores() -> int:
    return min([os.process_cpu_count() or 1, *_cpu_quotas()])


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


def batched_map[Job, Result](
    work: Callable[[list[Job]], list[Result]],
    jobs: Iterable[Job],
    threads: int,
    largest: int = LARGEST_BATCH,
    share: Callable[[Job], float] = lambda job: 0,
) -> Iterator[Result]:
    """Like `map`, for work that takes a list. The threads last only as long as the call, so a process can fork later.

    A list is shared evenly. A stream's batches start small, so that a few jobs still reach every thread.
    No more jobs are taken while the `share`s of those in hand add up to 1.
    """
    stream = iter(jobs)
    sizes: Iterator[int] = (min(2 ** min(n // threads, 10), largest) for n in itertools.count())
    if isinstance(jobs, Sized):
        count = math.ceil(len(jobs) / largest / threads) * threads
        threads, sizes = min(threads, len(jobs)), (math.ceil((len(jobs) - n) / count) for n in range(count))
    batches = itertools.takewhile(bool, (list(itertools.islice(stream, size)) for size in sizes))
    if threads <= 1:
        yield from itertools.chain.from_iterable(map(work, batches))
        return
    pool = ThreadPoolExecutor(threads)
    waiting: deque[tuple[Future[list[Result]], float]] = deque()

    def oldest() -> list[Result]:
        with out_of_turn():
            return waiting.popleft()[0].result()

    try:
        for batch in batches:
            waiting.append((pool.submit(copy_context().run, work, batch), sum(map(share, batch))))
            while len(waiting) >= threads * _AHEAD or sum(held for _, held in waiting) >= 1:
                yield from oldest()
        while waiting:
            yield from oldest()
    finally:
        with out_of_turn():
            pool.shutdown(cancel_futures=True)


def ordered_map[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, batched: bool = True
) -> Iterator[Result]:
    """`batched_map` for work that takes one job. Slow jobs with large results are better not `batched`."""
    largest = LARGEST_BATCH // 4 if batched else 1
    yield from (
        map(work, jobs) if threads == 1 else batched_map(lambda batch: list(map(work, batch)), jobs, threads, largest)
    )


def until_failure[Job](jobs: Iterable[Job], failure: list[Exception]) -> Iterator[Job]:
    """A stream's error goes into `failure`, to be raised once the jobs before it are done."""
    try:
        yield from jobs
    except Exception as error:
        failure.append(error)
