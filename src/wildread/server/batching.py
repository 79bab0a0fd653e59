"""Run several clients' jobs on one thread, with their crops read in one batch."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wildread.parallel import cancellable
from wildread.server.ticket import Ticket


class Deferred(NamedTuple):
    """What a job returns to have the rest of its work done together with that of others."""

    kind: Hashable
    """Those of one kind can share their `run_all`."""
    run_all: Callable[[list[Any]], list[Any]]
    item: Any
    then: Callable[[Any], Any] = lambda result: result


@dataclass(eq=False)
class Job:
    ticket: Ticket
    work: Callable[[], Any]
    result: Future[Any] = field(default_factory=Future)


def run_jobs(jobs: list[Job]) -> None:
    """One job's error, or its client's leaving, touches no other."""
    kinds: dict[Hashable, list[tuple[Job, Deferred]]] = defaultdict(list)
    for job in jobs:
        with failing(job), cancellable(job.ticket.check):
            if isinstance(result := job.work(), Deferred):
                job.ticket.check()
                kinds[result.kind].append((job, result))
            else:
                job.result.set_result(result)
    for group in kinds.values():
        _run_together(group)


def _run_together(group: list[tuple[Job, Deferred]]) -> None:
    """If that fails, or a client leaves, each is run alone."""

    def check() -> None:
        for job, _ in group:
            job.ticket.check()

    try:
        with cancellable(check):
            results = group[0][1].run_all([deferred.item for _, deferred in group])
    except Exception as error:
        if len(group) == 1:
            group[0][0].result.set_exception(error)
            return
        for each in group:
            _run_together([each])
        return
    for (job, deferred), result in zip(group, results, strict=True):
        with failing(job):
            job.result.set_result(deferred.then(result))


@contextmanager
def failing(*jobs: Job) -> Iterator[None]:
    """An error becomes the result of these jobs."""
    try:
        yield
    except Exception as error:
        for job in jobs:
            if not job.result.done():
                job.result.set_exception(error)
