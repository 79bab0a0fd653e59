import csv
import io
import json
import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT, draw, encode, run

from wildread import Reading
from wildread.writers.csv import csv_row
from wildread.writers.jsonl import jsonl_row
from wildread.writers.row import Row
from wildread.writers.text import text_row


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "deeper").mkdir()
    draw("HOTEL").save(tmp_path / "a straße.PNG")
    (tmp_path / "b-cut.jpg").write_bytes(encode(draw("HOTEL"), "JPEG")[:700])
    (tmp_path / "c-empty.png").touch()
    draw("Garden").save(tmp_path / "deeper" / "pages.tif", save_all=True, append_images=[draw("second")])
    draw(" ").save(tmp_path / "e-blank.png")
    (tmp_path / "f-no-suffix").write_bytes(encode(draw("2024")))
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.png")
    return tmp_path


def test_a_bad_file_costs_one_row(folder):
    result = run("read", "--crop", ".", "missing.png", "--format", "jsonl", cwd=folder)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["path"], row.get("text")) for row in rows] == [
        ("a straße.PNG", "HOTEL"), ("b-cut.jpg", None), ("c-empty.png", None), ("deeper/pages.tif", "Garden"),
        ("deeper/pages.tif", "second"), ("e-blank.png", ""), ("f-no-suffix", "2024"), ("missing.png", None),
    ]  # fmt: skip
    assert all(row["path"] in row["error"] for row in rows if "text" not in row)
    assert result.returncode == 1
    for told in (
        "notes.txt: skipped",
        "loop: skipped",
        "pipe.png: skipped",
    ):
        assert told in result.stderr


def test_csv_and_min_confidence_keep_every_row(folder):
    result = run("read", "--crop", ".", "--format", "csv", "--allow", "0123456789", "--min-confidence", 0.5, cwd=folder)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["text"] for row in rows] == ["", "", "", "", "", "", "2024"]
    assert [bool(row["error"]) for row in rows] == [False, True, True, False, False, False, False]


def test_one_file_prints_just_its_text(folder):
    (folder / "names.txt").write_text("Motel\r\nHotel\r\n", "utf-8-sig")
    result = run("read", "--crop", "a straße.PNG", "--lexicon", "names.txt", cwd=folder)
    assert (result.returncode, result.stdout, result.stderr) == (0, "Hotel\n", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["read", "x.png", "--model", "./nowhere"], "nor a folder"),
        (["read", "--crop", "x.png", "--pattern", "(a"], "can't be compiled"),
        (["read", "--crop", "x.png", "--lexicon", "none.txt"], "none.txt: No such file"),
        (["eval", "nowhere"], "nowhere: no such file"),
    ],
)
def test_a_mistake_is_one_line(arguments, message):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys; sys.modules['torch'] = None; from wildread.cli.app import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", code, "train", "r.toml", "--out", "x"], capture_output=True, text=True
    )
    assert 'pip install ".[train]"' in result.stderr


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=1+1", "'=1+1"), ("-17.05", "-17.05"), ("-2+3", "'-2+3"), ("@SUM(A1)", "'@SUM(A1)"), ("a,b", "a,b")],
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    path, written, *_ = next(csv.reader([csv_row(Row(text, Reading(text, 1.0, [])))]))
    assert written == cell
    assert path == cell.replace("'", "./")


def test_a_files_name_cannot_drive_the_terminal():
    named = Row("a\x1b[2J\n\x9b\udcff\u202e.png", Reading("ok", 1.0, []))
    for row in (text_row("ok", named.path)[:-1].replace("\t", " "), jsonl_row(named), csv_row(named)):
        assert row.isprintable()
    assert json.loads(jsonl_row(named))["path"] == named.path


def test_a_warning_cannot_drive_the_terminal_either(tmp_path):
    draw("ONE").save(tmp_path / "\x1b[2J.gif", save_all=True, append_images=[draw("TWO")])
    (tmp_path / "labels.tsv").write_text("\x1b[2J.gif\tONE\n")
    result = run("eval", "labels.tsv", cwd=tmp_path)
    assert result.stderr == "wildread: labels.tsv, line 1: \\x1b[2J.gif: only the first of its 2 frames was read\n"


def test_the_examples_read_as_the_readme_shows():
    shown = re.findall(r"^examples/crops/.*\t.*$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    result = run("read", "--crop", "examples/crops", cwd=ROOT)
    assert (result.returncode, result.stderr) == (0, "")
    assert shown
    assert set(shown) <= set(result.stdout.splitlines())


@pytest.mark.parametrize("page", ["README.md", "docs/reading.md"])
def test_the_python_in_the_docs_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert names["word"].text == "Bakery"


def test_the_example_photo_reads_as_the_docs_show(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/photos.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert {"Corner Bakery", "SOURDOUGH", "Fresh bread £3.50", "OPEN"} < set(names["scene"].text.splitlines())
    assert [plate.text for plate in names["plates"]] == ["KX57 TRM"]
