import csv
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wildread import LabelError
from wildread.data.labels import label_sets, read_labels

ROWS = [
    ("a 1.png", "Café, thé; £5"), ("b.JPG", "007"), ("c.png", "NA"), ("d.png", '12" pizza'), ("e.png", ""),
    ("f.png", "logo.png"),
]  # fmt: skip


def read(tmp_path, content):
    path = tmp_path / "labels.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(str(crop.source.relative_to(tmp_path)), crop.text) for crop in read_labels(path)]


@pytest.mark.parametrize("seed", range(80))
def test_a_table_as_people_save_it(tmp_path, seed):
    rng, file = random.Random(seed), io.StringIO()
    rows = [rng.choice([("file_name", "text"), ("Image", "Label")])] * rng.randint(0, 1) + ROWS
    rows = [row[:: 1 if seed % 3 else -1] for row in rows]
    for _ in range(rng.randint(0, 2)):
        rows.insert(rng.randint(0, len(rows)), rng.choice([(), ("", "")]))
    rows = [("Shop signs, March",)] * rng.randint(0, 1) + rows
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    csv.writer(file, delimiter=rng.choice("\t\t;,|"), quoting=quoting, lineterminator=ending).writerows(rows)
    assert read(tmp_path, file.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))) == ROWS


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('a.png\t"OPEN"\nb.png\t"HIGHER\n', [("a.png", '"OPEN"'), ("b.png", '"HIGHER')]),
        ("a.png\t£3\n", [("a.png", "£3")]),
        ("a.png\t20°\n", [("a.png", "20°")]),
        ("a.png\t42\t100\t32\n", [("a.png", "42")]),
        ("crops\\a.png\tOpen late  \n", [("crops/a.png", "Open late")]),
        ("filename,words\na.jpg,Tea, coffee & cake\n", [("a.jpg", "Tea, coffee & cake")]),
        ("id\tfile\tnotes\ttext\n1\ta.png\tblurry\tEXIT\n", [("a.png", "EXIT")]),
    ],
)
def test_tables_as_programs_write_them(tmp_path, content, rows):
    assert read(tmp_path, content) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no row has an image's path"),
        ("a.png\tOne\nb.png Two\n", "line 2: expected an image's path and a label"),
        ("a.png One\nb.png\tTwo\nc.png\tThree\n", "line 1"),
        ("a.png\tOne\n\tTwo\n", "line 2"),
        ("a.png\tOne\tUno\n", "several columns could hold the label"),
        ("a.png\tOne\nb.png\tTwo\tDos\n", "line 2"),
        (b"PAR1 and then nothing", "damaged Parquet"),
    ],
)
def test_what_is_unclear_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(LabelError, match=message):
        read(tmp_path, content)


def test_a_row_taken_for_a_title_is_reported(tmp_path, caplog):
    caplog.set_level("INFO")
    assert read(tmp_path, "Shop signs\nb.png\tTWO\n") == [("b.png", "TWO")]
    assert "line 1: taken for a title" in caplog.text


def test_parquet(tmp_path):
    images = [{"bytes": b"pixels", "path": "a.png"}, {"bytes": None, "path": "b.png"}]
    pq.write_table(pa.table({"image": images, "text": ["007", ""]}), tmp_path / "good.PARQUET")
    pq.write_table(pa.table({"image": images, "label": [3, 4]}), tmp_path / "numbers.parquet")
    good, numbers = (labels.path for labels in label_sets(tmp_path))
    assert [crop[:2] for crop in read_labels(good)] == [(b"pixels", "007"), (tmp_path / "b.png", "")]
    with pytest.raises(LabelError, match="row 1: label is 3, which may be a class number"):
        list(read_labels(numbers))
