import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from wildread import Scene
from wildread.parallel import _cpu_quotas
from wildread.sources.budget import PixelBudget

V1 = {"cpu.cfs_quota_us": "150000\n", "cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "folder", "files", "cores"),
    [
        ("0::/", "", {"cpu.max": "300000 100000\n"}, {3}),
        ("0::/", "", {"cpu.max": "max 100000\n"}, set()),
        ("0::/jobs/7", "jobs", {"cpu.max": "50000 100000\n"}, {1}),
        ("5:memory:/docker/1\n4:cpu,cpuacct:/docker/1", "cpu,cpuacct", V1, {2}),
        ("4:cpuacct,cpu:/jobs/7", "cpu/jobs/7", V1, {2}),
        ("4:cpu:/", "cpu", V1 | {"cpu.cfs_quota_us": "-1\n"}, set()),
    ],
)
def test_a_cpu_quota_is_seen_under_either_cgroup(tmp_path, groups, folder, files, cores):
    contents = {f"sys/fs/cgroup/{folder}/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert set(_cpu_quotas(tmp_path)) == cores


@pytest.mark.parametrize(("side", "at_once"), [(10, 4), (14, 2), (30, 1)])
@pytest.mark.parametrize("through", ["command", "threads"])
def test_pixels_bound_how_many_photos_are_read_at_once(call, reader, monkeypatch, through, side, at_once):
    together, inside, most = threading.Barrier(at_once, timeout=20), [], []

    def read(pixels, *_):
        inside.append(1)
        together.wait()
        threading.Event().wait(0.01)  # room for any other thread to come in
        most.append(len(inside))
        together.wait()
        inside.pop()
        return Scene([], [], [], (side, side))

    monkeypatch.setattr(reader, "budget", PixelBudget(400))
    monkeypatch.setattr(reader, "threads", 8)
    monkeypatch.setattr(reader.pipeline, "read", read)
    names = [f"{number}.png" for number in range(8)]
    for name in names:
        Image.new("L", (side, side)).save(name)
    if through == "command":
        call(" ".join([*names, "--out", "r.jsonl"]))
    else:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(reader.read, names))
    assert most == [at_once] * 8


THREADS_IN_TURN = """
import io, threading, psutil
from PIL import Image
from wildread.imaging.load import load_image
from wildread.sources.budget import PixelBudget

Image.new("RGB", size := (5000, 4000)).save(file := io.BytesIO(), "JPEG")
budget, all_done = PixelBudget(size[0] * size[1]), threading.Barrier(7)

def load():
    with budget.holding(size):
        load_image(file.getvalue())
    all_done.wait()

before = psutil.Process().memory_info().rss
for _ in range(6):
    threading.Thread(target=load).start()
all_done.wait()
print((psutil.Process().memory_info().rss - before) / (3 * size[0] * size[1]))
"""


def test_threads_that_took_turns_do_not_each_keep_a_photos_memory():
    assert float(subprocess.check_output([sys.executable, "-c", THREADS_IN_TURN])) < 2
