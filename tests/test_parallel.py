import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from wildread import Scene, parallel
from wildread.backends.onnx import OnnxBackend
from wildread.backends.opening import open_backend
from wildread.imaging.lines import prepare_line
from wildread.modelzoo.folder import ModelFolder
from wildread.parallel import LARGEST_BATCH, _cpu_quotas, batched_map, in_turn, out_of_turn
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


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [0, 1, 3, 64, 65, 300])
@pytest.mark.parametrize("kind", [list, iter])
def test_batches_keep_every_job_in_order_and_reach_every_thread(kind, count, threads):
    sizes = []
    done = batched_map(lambda jobs: sizes.append(len(jobs)) or jobs, kind(range(count)), threads)
    assert list(done) == list(range(count))
    assert len(sizes) >= min(threads, count)
    assert max(sizes, default=0) <= LARGEST_BATCH


def test_threads_in_turn_run_one_at_a_time_and_a_slow_one_holds_up_no_other(monkeypatch):
    def meets(nested):
        inside = threading.Event()

        def enter():
            with in_turn():
                inside.set()

        with in_turn(), nested():
            (thread := threading.Thread(target=enter)).start()
            met = inside.wait(0.1 if nested is in_turn and parallel._LONGEST_WAIT > 1 else 20)
        thread.join()
        return met

    monkeypatch.setattr(parallel, "_LONGEST_WAIT", 60)
    assert not meets(in_turn)
    assert meets(out_of_turn)
    monkeypatch.setattr(parallel, "_LONGEST_WAIT", 0.01)
    assert meets(in_turn)


def test_ctrl_c_in_the_wait_for_a_turn_leaves_no_turn_taken(monkeypatch):
    monkeypatch.setattr(parallel, "_turns", parallel._Turns())
    with monkeypatch.context() as patch:
        patch.setattr(parallel._Turns, "take", lambda self: signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt), in_turn():
            pass
    with in_turn(), out_of_turn():
        pass
    assert not parallel._turns.held


@pytest.mark.parametrize(("model", "graph"), [("vst", "encoder"), ("strtrans", "encoder"), ("lines", "lines")])
def test_one_call_for_many_images_gives_each_its_own_bits(model, graph):
    rng, backend = np.random.default_rng(0), OnnxBackend.of(ModelFolder(model))
    images = [rng.integers(0, 256, (32, width, 3), np.uint8) for width in (80, 160, 80, 112)]
    images = [prepare_line(image) for image in images] if graph == "lines" else images
    names = [output.name for output in backend.session(graph).get_outputs()]
    for image, tables in zip(images, backend.run_each(graph, images, names), strict=True):
        (alone,) = OnnxBackend.of(ModelFolder(model)).run_each(graph, [image], names)
        assert all(np.array_equal(one, other) for one, other in zip(alone, tables, strict=True))


def test_a_torch_device_reads_a_bucket_in_batches_of_one_size():
    backend, rng = open_backend(ModelFolder("vst"), "cpu:0"), np.random.default_rng(0)
    backend.batch = 2
    images = [rng.integers(0, 256, (32, width, 3), np.uint8) for width in (80, 112, 80, 80)]
    for image, (frames,) in zip(images, backend.run_each("encoder", images, ["frames"]), strict=True):
        assert np.array_equal(frames, backend.run_each("encoder", [image], ["frames"])[0][0])


def test_a_graph_that_cannot_be_mapped_runs_an_image_at_a_time(monkeypatch):
    images = [np.random.default_rng(width).normal(size=(32, width)).astype(np.float32) for width in (40, 80)]
    wanted = OnnxBackend.of(ModelFolder("lines")).run_each("lines", images, ["frames"])
    monkeypatch.setattr("wildread.backends.onnx.in_sequence_map", lambda model: model[:-9])
    got = OnnxBackend.of(ModelFolder("lines")).run_each("lines", images, ["frames"])
    assert all(np.allclose(one, other, atol=0.5) for (one,), (other,) in zip(wanted, got, strict=True))
