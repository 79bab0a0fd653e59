import csv
import io
import random
import re

import openpyxl
from helpers import draw

from wildread import Reading, Scene
from wildread.writers import xlsx
from wildread.writers.csv import COLUMNS, CsvWriter, csv_row
from wildread.writers.row import Row


def row_of(text, path="a.png"):
    lines = [Reading(line, 0.5, []) for line in text.split("\n")]
    return Row(path, Scene(lines, lines, list(range(len(lines))), (9, 9)))


def sheets_of(texts, path):
    writer = xlsx.XlsxWriter(path, False)
    writer.start()
    for text in texts:
        writer.write(row_of(text))
    writer.finish()
    writer.close()
    return [list(sheet.iter_rows(min_row=2)) for sheet in openpyxl.load_workbook(path)]


def test_a_workbooks_cells_stay_text(tmp_path):
    texts = ["007", "1E5", "3/4", "MAR1", "4006381333931000017", "=1+1", "{=A1}", "<r><t>&</r>", "http://a.b", "Ёж\nΩ"]
    [rows] = sheets_of(texts, tmp_path / "r.xlsx")
    assert [(row[1].value, row[1].data_type, row[1].number_format) for row in rows] == [(t, "s", "@") for t in texts]


def test_nothing_is_lost_at_excels_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "_SHEET_ROWS", 3)
    first, [long] = sheets_of(["a", "b", "x" * 40_000], tmp_path / "r.xlsx")
    assert [row[1].value for row in first] == ["a", "b"]
    assert long[1].value + long[len(COLUMNS)].value == "x" * 40_000


def test_the_command_writes_a_workbook(call):
    draw("2024").save("a.png")
    assert call("a.png b.png --crop --out r.xlsx") == 1
    header, read, failed = openpyxl.load_workbook("r.xlsx").active.values
    assert (list(header), read[:2], failed[3]) == (COLUMNS, ("a.png", "2024"), "b.png: no such file or directory")
    assert 0.5 < read[2] <= 1


def test_no_csv_cell_is_a_formula_whichever_mark_splits_them():
    rng = random.Random(0)
    for _ in range(2000):
        text, path = ("".join(rng.choices('=+-@;;\n" a1', k=rng.randint(1, 6))) for _ in range(2))
        line = csv_row(row_of(text, path))
        assert next(csv.reader(io.StringIO(line)))[1].replace("'", "") == text
        for mark in ",;":
            for cell in (cell for cells in csv.reader(io.StringIO(line), delimiter=mark) for cell in cells):
                assert not re.match(r" *([=@]|[-+](?!1))", cell), line


def test_a_csv_cut_anywhere_gives_its_whole_rows(tmp_path):
    rng, writer = random.Random(0), CsvWriter(tmp_path / "r.csv", False)
    rows = [writer.render(row_of("".join(rng.choices('a",\n;é', k=6)))).encode() for _ in range(20)]
    whole = writer.head().encode() + b"".join(rows)
    for cut in range(len(whole) + 1):
        kept = [row.content for row in writer.parse(io.BytesIO(whole[:cut]))]
        assert kept == rows[: len(kept)]
        assert len(kept) == len(rows) or cut < len(writer.head().encode() + b"".join(rows[: len(kept) + 1]))
    writer.close()
