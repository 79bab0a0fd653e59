"""Read files on a Ray cluster, with one model in each worker."""

import logging
import math
import os
import pickle
import socket
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from wildread.bulk.batches import BatchReader, as_table, pa
from wildread.errors import WildreadError, needing_extra
from wildread.modelzoo.folder import locate
from wildread.sources.document import DOCUMENT_SUFFIXES, count_pages
from wildread.sources.walk import File
from wildread.writers.row import Row

log = logging.getLogger(__name__)

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name this holds on Linux too. Without it, Ray swaps a loopback address for the one that faces a
    # public DNS server, and a local instance listens on that. A driver that joins a cluster takes its node's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_BATCH = {True: 512, False: 32}
"""The most crops, or photos, in one task: a few seconds' work."""
_PART_PAGES, _MOST_DEATHS, _PATIENCE_SECONDS = 4, 3, 300


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join a cluster, or start one on loopback for "local". Call it before Ray is imported."""
    if address not in ("auto", "local"):
        _check_answers(address)
    os.environ.update(_PRIVATE)
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with needing_extra("ray", "--ray"):
        import ray
    # Even with the dashboard and usage statistics off, Ray's API server asks three clouds' metadata services where it
    # is running. No setting stops that, and tasks work without the server, so a local instance goes without.
    no_api_server = patch("ray._private.node.Node.start_api_server") if address == "local" else nullcontext()
    try:
        with no_api_server, redirect_stdout(sys.stderr):
            ray.init(address, include_dashboard=False, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise WildreadError(f"--ray {address}: {error}") from None
    try:
        with redirect_stdout(sys.stderr):  # Ray prints that a worker died
            yield
    finally:
        ray.shutdown()


def _check_answers(address: str) -> None:
    """Ray would keep trying a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise WildreadError(f"--ray {address}: give auto, local or HOST:PORT, on one of the cluster's nodes")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise WildreadError(f"--ray {address}: no cluster answers ({error.strerror or error})") from None


def read_on_cluster(
    files: Iterable[File], *, can_grow: bool, crop: bool, threads: int, **settings: Any
) -> Iterator[pa.Table]:
    """Tables of rows, as workers finish them. A file that was skipped has a row with only its note.

    A task whose worker dies is split into single pages, so that one that crashes workers costs only its own row.
    """
    import ray

    settings |= {key: _from_anywhere(settings[key]) for key in ("model", "detector") if settings.get(key)}
    needs = {"CPU": threads, "GPU": int(settings["device"].startswith("cuda"))}
    capacity = _Capacity(needs, _PATIENCE_SECONDS if can_grow else 0)
    # Ray would end a GPU's worker after each task, and its model with it.
    task = ray.remote(num_cpus=threads, num_gpus=needs["GPU"], max_retries=0, max_calls=0)(_read_batch)
    shared = ray.put(pickle.dumps({"crop": crop, "threads": threads, **settings}))
    fresh = _batches(_in_parts(files), max(capacity.workers(), 1), _BATCH[crop])
    again: deque[tuple[list[File], int]] = deque()
    running: dict[Any, tuple[list[File], int]] = {}
    while True:
        room = 2 * capacity.workers() + 1  # tasks that wait make an autoscaling cluster grow
        while len(running) < room and (job := again.popleft() if again else (next(fresh, []), 0))[0]:
            running[task.remote(shared, Path.cwd(), job[0])] = job
        if not running:
            return
        for done in ray.wait(list(running), timeout=5)[0]:
            batch, deaths = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise WildreadError(f"a Ray worker failed: {str(error).strip().splitlines()[-1]}") from None
            except ray.exceptions.RayError as error:
                if deaths + 1 < _MOST_DEATHS:
                    again.extend(([file], deaths + 1) for file in _in_parts(batch, 1))
                    continue
                path, page = batch[0].path, next(iter(batch[0].pages), None)
                cause = f"{_MOST_DEATHS} Ray workers died while reading it ({type(error).__name__})"
                yield as_table([Row(path, error=f"{path}{f', page {page}' * bool(page)}: {cause}", page=page)], crop)


class _Capacity:
    """How many workers the cluster has room for. Ray itself would wait for ever for a node that fits."""

    def __init__(self, needs: dict[str, int], patience: float) -> None:
        self._needs, self._patience = {name: count for name, count in needs.items() if count}, patience
        self._due, self._workers, self._deadline = 0.0, 0, math.inf

    def workers(self) -> int:
        import ray

        if (now := time.monotonic()) < self._due:
            return self._workers
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._workers = sum(min(int(has.get(name, 0) // n) for name, n in self._needs.items()) for has in nodes)
        self._due, lack = now + 1, f"no Ray node has {' and '.join(f'{n} {name}' for name, n in self._needs.items())}"
        if self._workers:
            self._deadline = math.inf
        elif now >= self._deadline or not self._patience:
            raise WildreadError(f"{lack}, which a worker needs; see --threads and --device")
        elif self._deadline == math.inf:
            self._deadline = now + self._patience
            log.warning("%s; waiting up to %d minutes for the cluster to add one", lack, self._patience // 60)
        return self._workers


def _in_parts(files: Iterable[File], size: int = _PART_PAGES) -> Iterator[File]:
    """A long document is spread over workers."""
    for file in files:
        count = count_pages(file.path) if not file.pages and file.path.lower().endswith(DOCUMENT_SUFFIXES) else None
        if pages := file.pages or range(1, (count or 0) + 1):
            yield from (file._replace(pages=pages[at : at + size]) for at in range(0, len(pages), size))
        else:
            yield file


def _batches(files: Iterator[File], workers: int, largest: int) -> Iterator[list[File]]:
    """They start small, so that a short job is spread too."""
    batch, pages, number = [], 0, 0
    for file in files:
        batch.append(file)
        pages += len(file.pages) or 1
        if pages >= min(4 * (1 + number // workers) ** 2, largest):
            yield batch
            batch, pages, number = [], 0, number + 1
    if batch:
        yield batch


def _read_batch(settings: bytes, folder: Path, files: list[File]) -> pa.Table:
    return _reader(settings).read((file, folder / file.path) for file in files)


@lru_cache(1)
def _reader(settings: bytes) -> BatchReader:
    """A worker's process outlives its task, and keeps the model."""
    return BatchReader(**pickle.loads(settings))


def _from_anywhere(model: str) -> str:
    """A folder by its whole path, as a worker starts elsewhere. A name stays, and each node finds its own copy."""
    folder = locate(model)
    return str(folder) if folder.is_relative_to(Path(model).expanduser().resolve()) else model
