"""What --resume and --overwrite keep, read again and refuse."""

import json
import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, draw, rows_of

from wildread import Reader, WildreadError
from wildread.bulk.run_record import RunRecord
from wildread.cli import read as command
from wildread.errors import ModelError
from wildread.modelzoo.folder import SHIPPED

FORMATS = ["jsonl", "csv", "parquet"]
STORED = ROOT / "tests/stored/format-1/results"


@pytest.fixture(autouse=True)
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    draw("HOTEL").save(tmp_path / "in/a.png")
    (tmp_path / "in/broken.png").write_bytes(b"no")
    draw("ONE").save(tmp_path / "in/pages.tif", save_all=True, append_images=[draw("TWO")])


def texts(out):
    return sorted((row["path"], int(row.get("page") or 0), row.get("text") or "") for row in rows_of(out))


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", FORMATS)
def test_changed_and_failed_files_are_read_again(call, form):
    line = f"in --crop --out r.{form} --resume"
    assert call(line) == 1
    draw("Mended").save("in/broken.png")
    draw("Garden").save("in/a.png")
    draw("Short").save("in/pages.tif")
    assert call(line) == 0
    assert texts(f"r.{form}") == [
        ("in/a.png", 0, "Garden"),
        ("in/broken.png", 0, "Mended"),
        ("in/pages.tif", 0, "Short"),
    ]
    finished = snapshot()
    assert call(line) == 0
    assert snapshot() == finished


def test_rows_of_files_that_are_gone_or_not_asked_for_stay(call):
    call("in --crop --out r.jsonl")
    before = texts("r.jsonl")
    Path("in/pages.tif").unlink()
    draw("Garden").save("in/a.png")
    assert call("in/pages.tif --crop --out r.jsonl --resume") == 1
    assert set(before) <= set(texts("r.jsonl"))


def test_a_document_goes_on_from_its_last_page(call):
    call("in/pages.tif --crop --out r.jsonl")
    Path("r.jsonl").write_text(json.dumps(rows_of("r.jsonl")[0] | {"text": "kept"}) + "\n")
    assert call("in/pages.tif --crop --out r.jsonl --resume") == 0
    assert texts("r.jsonl") == [("in/pages.tif", 1, "kept"), ("in/pages.tif", 2, "TWO")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--crop --model strtrans", "another model"), ("--crop --no-rotate", "rotate True"), ("", "with")],
)
def test_other_settings_are_refused(call, monkeypatch, flags, message):
    call("in --crop --out r.csv")
    before = snapshot()
    monkeypatch.setattr(command, "Reader", Reader)
    with pytest.raises(WildreadError, match=message):
        call(f"in --out r.csv --resume {flags}")
    assert snapshot() == before


def test_a_model_is_known_by_its_content_and_any_setting_counts(tmp_path):
    model, out = tmp_path / "copy", tmp_path / "r.csv"
    shutil.copytree(SHIPPED / "detector", model)
    record = RunRecord(out, {"detector": "detector", "lexicon": ["Kowalski"]})
    record.start()
    record.close()
    assert b"Kowalski" not in record.path.read_bytes()
    same = {"detector": model, "lexicon": ["Kowalski"], "added_later": None}
    RunRecord(out, same).check(True)
    with pytest.raises(ValueError, match="added_later None, not 1"):
        RunRecord(out, same | {"added_later": 1}).check(True)
    (model / "detector.onnx").write_bytes(b"other")
    with pytest.raises(ValueError, match="another detector"):
        RunRecord(out, same).check(True)


def test_another_working_folder_is_refused_but_a_moved_one_is_not(call, tmp_path, monkeypatch):
    for name in ("first", "second"):
        shutil.copytree("in", f"{name}/in")
    monkeypatch.chdir("first")
    call("in --crop --out r.jsonl")
    before = texts("r.jsonl")
    monkeypatch.chdir("../second")
    with pytest.raises(WildreadError, match=r"run the command in .*first"):
        call("in --crop --out ../first/r.jsonl --resume")
    monkeypatch.chdir((tmp_path / "first").rename(tmp_path / "moved"))
    call("in --crop --out r.jsonl --resume")
    assert texts("r.jsonl") == before


@pytest.mark.parametrize("cell", ['12" Bakery', '"12" Bakery"', '"Bakery', "a,b", '12" x 14"'])
@pytest.mark.parametrize("edited", ["HOTEL", "TWO"])
def test_a_csv_that_an_edit_broke_is_refused_and_left_alone(call, cell, edited):
    call("in --crop --out r.csv")
    Path("r.csv").write_bytes(Path("r.csv").read_bytes().replace(edited.encode(), cell.encode()))
    before = snapshot()
    with pytest.raises(WildreadError, match=r"line \d is not one of wildread's rows"):
        call("in --crop --out r.csv --resume")
    assert snapshot() == before


def test_a_sound_edit_is_kept(call):
    call("in --crop --out r.csv")
    Path("r.csv").write_bytes(Path("r.csv").read_bytes().replace(b"HOTEL", b'"12"" Bakery"').replace(b"\n", b"\r\n"))
    call("in --crop --out r.csv --resume")
    assert [text for *_, text in texts("r.csv")] == ['12" Bakery', "", "ONE", "TWO"]


def test_a_name_that_csv_guards_is_known_again(call):
    draw("HOTEL").save("in/a;=1.png")
    for _ in range(2):
        call("in --crop --out r.csv --resume")
        assert len(rows_of("r.csv")) == 5


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("kind", ["crops", "photos"])
def test_results_of_release_0_3_resume(call, kind, form):
    out = f"{kind}.{form}"
    (shutil.copytree if form == "parquet" else shutil.copy)(STORED / out, out)
    os.utime(out)
    old = rows_of(out)[0]
    draw("Garden").save("in/new.png")
    assert call(f"in --out {out} --resume {'--crop' * (kind == 'crops')}") == 1
    assert {key: rows_of(out)[0][key] for key in ("path", "text", "confidence")}.items() <= old.items()
    assert [row[:2] for row in texts(out)] == [
        ("in/a.png", 0), ("in/broken.png", 0), ("in/new.png", 0), ("in/pages.tif", 1), ("in/pages.tif", 2),
    ]  # fmt: skip


def test_a_file_newer_than_results_without_a_record_is_read_again(call):
    shutil.copy(STORED / "crops.jsonl", "r.jsonl")
    os.utime("r.jsonl", (0, 0))
    draw("Garden").save("in/a.png")
    call("in --crop --out r.jsonl --resume")
    assert texts("r.jsonl")[0] == ("in/a.png", 0, "Garden")


@pytest.mark.parametrize("form", [*FORMATS, "txt", "xlsx", "pdf"])
def test_old_results_outlive_a_run_that_reads_nothing(call, reader, monkeypatch, form):
    call(f"in/a.png --crop --out r.{form}")
    Path("empty").mkdir()
    before = snapshot()
    for paths in ("empty", "in/broken.png"):
        assert call(f"{paths} --crop --out r.{form} --overwrite") == 1

    def broken(*_):
        raise ModelError("broken")

    monkeypatch.setattr(reader.cascade, "read", broken)
    with pytest.raises(ModelError, match=r"^broken$"):
        call(f"in --crop --out r.{form} --overwrite")
    assert snapshot() == before


def test_errors_before_the_first_result_are_written_too(call):
    call("in/a.png --crop --out r.jsonl")
    call("in/broken.png in/pages.tif --crop --out r.jsonl --overwrite")
    assert [row["path"] for row in rows_of("r.jsonl")] == ["in/broken.png", "in/pages.tif", "in/pages.tif"]
