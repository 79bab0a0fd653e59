"""The batch callable, and one real Ray instance on loopback."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import WILDREAD, draw, encode

from wildread import WildreadError
from wildread.bulk.batches import BatchReader
from wildread.bulk.cluster import connected
from wildread.bulk.file_reader import FileReader
from wildread.sources.walk import walk
from wildread.writers.arrow import as_table

ORDER = [("path", "ascending"), ("page", "ascending")]
PIPELINE = """
import json, sys
from pathlib import Path
from wildread.bulk.batches import BatchReader
from wildread.bulk.cluster import connected

with connected(sys.argv[1]):
    import ray.data
    images = ray.data.from_items([{"id": 7, "bytes": Path(sys.argv[2]).read_bytes()}])
    pool = ray.data.ActorPoolStrategy(size=1)
    rows = images.map_batches(BatchReader, fn_constructor_kwargs={"crop": True}, compute=pool, batch_size=8)
    Path("own.json").write_text(json.dumps(rows.take_all()))
"""


@pytest.fixture(scope="module")
def read_batch():
    return BatchReader(crop=True)


def test_a_batch_gives_a_row_for_each_cell(read_batch, reader, tmp_path):
    word = draw("HOTEL")
    word.save(path := str(tmp_path / "a.png"))
    cells = [path, encode(word), np.asarray(word), {"bytes": encode(word), "path": "b.png"}, b"no", None]
    rows = read_batch({"image": cells, "id": np.arange(6)}).to_pylist()
    expected = reader.read_crop(word).to_dict()
    assert [{key: row[key] for key in expected} for row in rows[:4]] == [expected] * 4
    assert [(row["id"], bool(row["error"])) for row in rows] == [(at, at >= 4) for at in range(6)]
    assert (rows[0]["path"], rows[3]["path"]) == (path, "b.png")
    assert read_batch(pa.table({"path": [path], "id": [0]})).to_pylist() == rows[:1]


def test_a_documents_pages_each_get_a_row_with_its_columns(read_batch):
    pages, word = encode(draw("ONE"), "TIFF", save_all=True, append_images=[draw("TWO")]), encode(draw("HOTEL"))
    rows = read_batch(pa.table({"bytes": [word, pages, b"no", word], "id": list("abcd")})).to_pylist()
    assert [(row["id"], row["page"], row["text"]) for row in rows] == [
        ("a", None, "HOTEL"), ("b", 1, "ONE"), ("b", 2, "TWO"), ("c", None, None), ("d", None, "HOTEL"),
    ]  # fmt: skip
    assert read_batch({"bytes": [word], "page": ["iv"]})["page"].to_pylist() == ["iv"]
    with pytest.raises(WildreadError, match="column page"):
        read_batch({"bytes": [pages], "page": ["iv"]})


@pytest.mark.parametrize(
    ("batch", "message"), [({"photo": [b""]}, "name one with column="), ({"image": [b""], "text": ["a"]}, "rename")]
)
def test_a_batch_with_the_wrong_columns_is_refused(read_batch, batch, message):
    with pytest.raises(WildreadError, match=message):
        read_batch(batch)


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        for address, message in ((f"127.0.0.1:{port}", "no cluster answers"), (f"ray://127.0.0.1:{port}", "HOST:PORT")):
            with pytest.raises(WildreadError, match=message), connected(address):
                pass


@pytest.fixture
def on_ray(tmp_path, monkeypatch):
    """Starts the command on a local instance of three CPUs."""
    monkeypatch.chdir(tmp_path)
    drivers = []

    def start(line):
        command = [*WILDREAD, *f"read --crop --ray local --out r.parquet {line}".split()]
        drivers.append(psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        return drivers[-1]

    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path
        monkeypatch.setenv("RAY_TMPDIR", short)
        monkeypatch.setenv("HOME", short)  # where Ray keeps its token
        monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 3, "GPU": 0}')
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        yield start
        for driver in drivers:
            if driver.poll() is None:
                driver.terminate()
                driver.wait()


def test_a_worker_that_no_node_can_hold_is_refused(on_ray):
    draw("HOTEL").save("a.png")
    driver = on_ray("a.png --threads 4 --device cuda")
    assert b"no Ray node has 4 CPU and 1 GPU" in driver.communicate(timeout=100)[1]
    assert driver.returncode == 2


def test_a_file_that_crashes_every_worker_costs_only_its_row(on_ray):
    for name in ("a.png", "z.png"):
        draw("HOTEL").save(name)
    os.mkfifo("fatal.png")
    driver = on_ray("a.png fatal.png z.png --threads 3")
    for _ in range(3):
        with open_once_read("fatal.png", driver):
            for process in driver.children(recursive=True):
                if "".join(process.cmdline()).startswith("ray::_read_batch"):
                    process.kill()
                    process.wait(60)
    driver.communicate(timeout=100)
    rows = pq.read_table("r.parquet").sort_by("path").to_pylist()
    assert [row["text"] for row in rows] == ["HOTEL", None, "HOTEL"]
    assert rows[1]["error"].startswith("fatal.png: 3 Ray workers died while reading it")


def test_rows_equal_a_plain_runs_though_a_worker_is_killed(reader, on_ray):
    Path("in").mkdir()
    for number in range(24):
        draw(f"Room {number}").save(f"in/{number}.png")
    draw("HOTEL").save("in/\udcff.png")
    draw("One").save("in/pages.tif", save_all=True, append_images=[draw(f"Page {page}") for page in range(2, 7)])
    Path("in/broken.png").write_bytes(b"no")
    Path("in/notes.txt").write_text("no")
    draw("Last").save("spare.png")
    os.mkfifo("slow.png")  # a worker waits here, in the middle of its task

    driver = on_ray("in slow.png --threads 2")
    with open_once_read("slow.png", driver):
        family = {process: " ".join(process.cmdline()) for process in driver.children(recursive=True)}
        listening = {link.laddr.ip for process in family for link in process.net_connections()}
        workers = [process for process, name in family.items() if name.startswith("ray::_read_batch")]
        raylet = next(name for name in family.values() if "--gcs-address=" in name)
        address = raylet.partition("--gcs-address=")[2].split()[0]
        own = subprocess.run([sys.executable, "-c", PIPELINE, address, "spare.png"], capture_output=True, timeout=200)
        Path("spare.png").replace("slow.png")
        for worker in workers:
            worker.kill()
            worker.wait(60)
    stdout, stderr = driver.communicate(timeout=200)

    assert workers
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not [name for name in family.values() if "dashboard.py" in name]  # it would ask cloud metadata services
    assert (driver.returncode, stdout) == (1, b"")
    assert b"notes.txt: skipped" in stderr
    assert stderr.endswith(b"r.parquet: 33 pages, 33 new, 1 failed\n")
    rows = FileReader(reader, crop=True).rows((file, None) for file in walk([Path("in"), Path("slow.png")]))
    plain = as_table([row for row in rows if not row.skipped], crop=True).sort_by(ORDER)
    assert pq.read_table("r.parquet").sort_by(ORDER).to_pylist() == plain.to_pylist()
    assert own.returncode == 0, own.stderr
    assert json.loads(Path("own.json").read_bytes()) == [plain.to_pylist()[-1] | {"path": "the image", "id": 7}]


def open_once_read(pipe, reading_process):
    while True:
        try:
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError:
            with pytest.raises(psutil.TimeoutExpired):
                reading_process.wait(0.2)
