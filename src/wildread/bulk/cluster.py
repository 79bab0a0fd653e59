"""Read files on a Ray cluster, with one model in each worker."""

import itertools
import logging
import os
import pickle
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

from wildread.bulk.batches import BatchReader, pa
from wildread.errors import WildreadError, needing_extra
from wildread.modelzoo.folder import locate
from wildread.sources.walk import File

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name this holds on Linux too. Without it, Ray swaps a loopback address for the one that faces a
    # public DNS server, and a local instance listens on that. A driver that joins a cluster takes its node's address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_BATCH = {True: 512, False: 32}
"""The most crops, or photos, in one task: a few seconds' work."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join a cluster, or start one on loopback for "local". Call it before Ray is imported."""
    if address not in ("auto", "local"):
        _check_answers(address)
    os.environ.update(_PRIVATE)
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # else each job logs an error about Ray Data's own actors
    with needing_extra("ray", "--ray"):
        import ray
        import ray.data
    # Even with the dashboard and usage statistics off, Ray's API server asks three clouds' metadata services where it
    # is running. No setting stops that, and Ray Data works without the server, so a local instance goes without.
    no_api_server = patch("ray._private.node.Node.start_api_server") if address == "local" else nullcontext()
    try:
        with no_api_server, redirect_stdout(sys.stderr):
            ray.init(address, include_dashboard=False, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise WildreadError(f"--ray {address}: {error}") from None
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().enable_progress_bars = False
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


def read_on_cluster(files: Iterable[File], *, crop: bool, threads: int, **settings: Any) -> Iterator[pa.Table]:
    """Tables of rows, as workers finish them. A file that was skipped has a row with only its note."""
    import ray

    settings |= {key: _from_anywhere(settings[key]) for key in ("model", "detector") if key in settings}
    gpu = settings.get("device", "cpu").startswith("cuda")
    resources = ray.cluster_resources()
    workers = max(1, int(min(resources.get("CPU", 0) // threads, resources.get("GPU", 0) if gpu else float("inf"))))
    if not (batches := list(_batches(files, workers, _BATCH[crop]))):
        return
    rows = ray.data.from_blocks(batches).map_batches(
        _Worker,
        fn_constructor_args=[Path.cwd()],
        fn_constructor_kwargs={"crop": crop, "threads": threads, **settings},
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=min(workers, len(batches)), max_size=len(batches)),
        batch_size=None,
        batch_format="pyarrow",
        num_cpus=threads,
        num_gpus=int(gpu),
    )
    try:
        yield from rows.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    except ray.exceptions.RayError as error:
        raise WildreadError(f"a Ray worker failed: {str(error).strip().splitlines()[-1]}") from None


def _batches(files: Iterable[File], workers: int, largest: int) -> Iterator[pa.Table]:
    """One block a task. They start small, so that a short job is spread too."""
    stream = iter(files)
    for number in itertools.count():
        if not (chunk := list(itertools.islice(stream, min(4 * (1 + number // workers) ** 2, largest)))):
            return
        yield pa.table({"files": [pickle.dumps(chunk)]})


class _Worker:
    def __init__(self, folder: Path, **settings: Any) -> None:
        self._folder, self._reader = folder, BatchReader(**settings)

    def __call__(self, batch: pa.Table) -> pa.Table:
        files = [file for chunk in batch["files"].to_pylist() for file in pickle.loads(chunk)]
        return self._reader.read((file, self._folder / file.path) for file in files)


def _from_anywhere(model: str) -> str:
    """A folder by its whole path, as a worker starts elsewhere. A name stays, and each node finds its own copy."""
    folder = locate(model)
    return str(folder) if folder.is_relative_to(Path(model).expanduser().resolve()) else model
