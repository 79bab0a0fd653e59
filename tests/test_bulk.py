"""Photos, --out, --resume and --draw. Most run the command in this process, on one reader."""

import csv
import os
import random
import resource
import shutil
import signal
import subprocess
import tracemalloc
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import WILDREAD, draw, encode, rows_of, run
from PIL import Image

from wildread import Reading, Scene, WildreadError
from wildread.sources.walk import walk
from wildread.writers.csv import CsvWriter, csv_row
from wildread.writers.row import Row
from wildread.writers.text import text_row

NAMES = ["=1+1.png", 'a "café", b.png', "deep/er/x.png", "new\nline.png", "new\\nline.png", "\udcff.png"]


@pytest.fixture
def crops(tmp_path):
    (tmp_path / "in/deep/er").mkdir(parents=True)
    for name in NAMES:
        draw("HOTEL").save(tmp_path / "in" / name)
    (tmp_path / "in/broken.png").write_bytes(b"no")
    (tmp_path / "in/notes.txt").write_text("no")
    return tmp_path / "in"


@pytest.fixture
def photo(tmp_path):
    picture = Image.new("RGB", (320, 240), "white")
    picture.paste(draw("HOTEL", size=64), (40, 80))
    (tmp_path / "in").mkdir()
    picture.save(tmp_path / "in/sign.png")
    return tmp_path / "in/sign.png"


def test_a_photos_row_is_the_librarys_scene(call, reader, photo):
    photo.with_name("x.jpg").touch()
    assert call("in --out r.jsonl") == 1
    assert rows_of("r.jsonl") == [
        {"path": "in/sign.png"} | reader.read(photo).to_dict(),
        {"path": "in/x.jpg", "error": "in/x.jpg: the file is empty"},
    ]
    assert call("in --out r.parquet") == 1
    stored = pq.read_table("r.parquet").to_pylist()
    assert [{key: cell for key, cell in row.items() if cell is not None} for row in stored] == rows_of("r.jsonl")


def test_an_image_in_another_format_gets_an_error_row(call, tmp_path):
    (tmp_path / "in").mkdir()
    draw("HOTEL").save(tmp_path / "in/a.PPM")
    assert call("in --crop --out rows.jsonl") == 1
    [row] = rows_of("rows.jsonl")
    assert row["error"].startswith("in/a.PPM: not a JPEG")


def test_a_photos_lines_stay_lines():
    lines = [Reading(text, 0.5, []) for text in ("=A1", "Café")]
    row = Row("a.png", Scene(lines, lines, [0, 1], (9, 9)))
    assert text_row(row.result.text, None) == "=A1\nCafé\n"
    assert text_row(row.result.text, row.path) == "a.png\t=A1\na.png\tCafé\n"
    assert next(csv.reader([csv_row(row)])) == ["a.png", "'=A1\nCafé", "0.5", "", "", "", ""]


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
def test_resuming_from_any_byte_gives_the_same_rows(call, crops, monkeypatch, name):
    monkeypatch.chdir(crops)  # the results lie among the images, too
    assert call(f". --crop --out {name}") == 1
    whole = Path(name).read_bytes()
    assert whole.count(b"\n") == len(NAMES) + 1 + (name == "r.csv")
    ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for cut in [0, 2, *ends, ends[2] - 1, *random.Random(0).sample(range(len(whole)), 4)]:
        Path(name).write_bytes(whole[:cut] + b"\0" * (cut % 2))
        assert call(f". --crop --out {name} --resume") == 1
        assert sorted(Path(name).read_bytes().splitlines(True)) == sorted(whole.splitlines(True))


def test_a_csv_row_of_several_lines_is_kept_whole_or_not_at_all(tmp_path):
    lines = [Reading(text, 0.5, []) for text in ('say "a"', "b.png,x,1,", "c")]
    output = CsvWriter(tmp_path / "r.csv", False)
    output.start()
    output.write(Row("a.png", Scene(lines, lines, [0, 1, 2], (9, 9))))
    output.close()
    whole = (tmp_path / "r.csv").read_bytes()
    assert whole.startswith("path,text".encode("utf-8-sig"))
    for cut in range(len(whole) + 1):
        (tmp_path / "r.csv").write_bytes(whole[:cut])
        output = CsvWriter(tmp_path / "r.csv", False)
        assert [row.path for row in output.stored()] == ["a.png"] * (cut == len(whole))
        output.close()


@pytest.mark.parametrize("name", ["r.jsonl", "r.parquet"])
def test_resuming_reads_only_what_is_new(call, crops, name):
    def paths():
        return [row["path"] for row in (rows_of(name) if name == "r.jsonl" else pq.read_table(name).to_pylist())]

    call(f"in in/deep in/broken.png --crop --out {name}")
    before = paths()
    assert len(before) == len(NAMES) + 1
    shutil.copy(crops / NAMES[0], crops / "0.png")
    call(f"{crops} --crop --out {name} --resume")
    before.remove("in/broken.png")  # an error is tried again
    assert paths() == [*before, f"{crops}/0.png", f"{crops}/broken.png"]
    call(f"in/0.png --crop --out {name} --overwrite")
    assert paths() == ["in/0.png"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in --crop --out r.jsonl", "add --resume to go on with it, or --overwrite"),
        ("in --crop --out r.parquet", "is not empty"),
        ("in --out r.jsonl --resume", "not the row of a photo"),
        ("in --out r.parquet --resume", "doesn't have the rows of photos"),
        ("elsewhere --crop --out r.jsonl --resume", "rows are of other paths"),
        ("in --crop --out r.jsonl --format csv --resume", "first line is not"),
        ("in --crop --out in/notes.txt --format jsonl --resume", "not one of wildread's rows"),
        ("in --crop --out in --format parquet --overwrite", "a folder of their own"),
        ("in --out r.hocr --resume", "goes on with jsonl"),
        ("in --out r.docx", "add --format"),
        ("in --resume", "need --out"),
        ("in --format xlsx", "needs --out"),
        ("- --out r.jsonl --resume", "not stdin"),
        ("typo --crop --out r.jsonl --overwrite", "typo: no such file or folder; r.jsonl is left as it was"),
        ("in typo --crop --out r.parquet --overwrite", "typo: no such file"),
        ("in --crop --out in/deep/er/x.png --format jsonl --overwrite", "one of the files to read"),
        ("in/notes.txt --out in/notes.txt --overwrite", "one of the files to read"),
        ("in --crop --out r.jsonl --resume --pattern [A-Z]+", "with pattern None, not"),
        ("in --crop --out r.parquet --resume --min-confidence 0.5", "with min_confidence 0"),
        ("in --crop --out r.jsonl --resume --lexicon in/notes.txt", "with another lexicon"),
        ("in --ray local --out r.csv", "--ray writes Parquet"),
    ],
)
def test_a_refusal_changes_no_file(call, crops, tmp_path, line, message):
    call("in/deep --crop --out r.jsonl")
    call("in/deep --crop --out r.parquet")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(WildreadError, match=message):
        call(line)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(("sign", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_goes_on(call, tmp_path, sign, status):
    names = [f"{number}.png" for number in range(5)]
    for name in names:
        draw("HOTEL").save(name)
    os.mkfifo("pipe")
    Path("pipe").replace("3.png")  # the run waits here
    line = f"{' '.join(names)} --crop --threads 1 --out r.jsonl"
    with subprocess.Popen([*WILDREAD, "read", *line.split()]) as process, Path("3.png").open("wb"):
        with pytest.raises(WildreadError, match="another run is writing"):
            call(f"{line} --resume")
        process.send_signal(sign)
        assert process.wait() == status
    assert len(rows_of("r.jsonl")) == 3
    Path("3.png").unlink()
    draw("HOTEL").save("3.png")
    assert call(f"{line} --resume") == 0
    assert [row["path"] for row in rows_of("r.jsonl")] == names


def test_a_full_disk_leaves_whole_rows(call, crops):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

    result = run("read", "in", "--crop", "--out", "r.jsonl", preexec_fn=limit)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("wildread: r.jsonl: File too large; the rows so far are kept")
    assert 0 < len(rows_of("r.jsonl")) < len(NAMES)
    call("in --crop --out r.jsonl --resume")
    assert len(rows_of("r.jsonl")) == len(NAMES) + 1


def test_a_closed_pipe_ends_the_run_quietly(crops):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*WILDREAD, "read", "--crop", crops / "deep"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_a_walk_is_in_order_and_holds_no_listing(tmp_path):
    (tmp_path / "0").touch()
    for number in range(1, 3000):
        os.link(tmp_path / "0", f"{tmp_path}/{number}é")
    expected = sorted(map(str, tmp_path.iterdir()))
    tracemalloc.start()
    in_order = all(file.path == path for file, path in zip(walk([tmp_path]), expected, strict=True))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert in_order
    assert peak < 3000 * 30  # a list of the names would take three times this


def test_drawings_never_replace_an_image_or_each_other(call, photo):
    original = photo.read_bytes()
    (photo.parent / "sub").mkdir()
    for name in ("sign.jpg", "sub/sign.png", "x" * 250 + ".png"):
        (photo.parent / name).write_bytes(encode(draw("7")))
    for _ in range(2):
        assert call("in --draw in --out r.jsonl --overwrite") == 0
    assert [row.get("note") for row in rows_of("r.jsonl")] == [None, None, None, "not drawn, as its name is too long"]
    drawings = sorted(map(str, Path("in").rglob("*.drawn.jpg")))
    assert drawings == ["in/sign.jpg.drawn.jpg", "in/sign.png.drawn.jpg", "in/sub/sign.png.drawn.jpg"]
    assert photo.read_bytes() == original
