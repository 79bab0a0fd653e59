import base64
import csv
import io
import json
import math
import os
import random

import lmdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from wildread import ImageError, LabelError
from wildread.data.formats.entry import scattered
from wildread.data.formats.outlines import upright
from wildread.data.label_options import LabelFormat
from wildread.data.labels import LabelOptions, LabelSet, crops_of, label_sets, read_labels
from wildread.data.photos import LabelledWord, read_photos
from wildread.data.rng import Rng
from wildread.data.shuffled import shuffled
from wildread.evaluation.scores import named_sets
from wildread.results import Char, Reading, Scene

TEXTS = ["007", "NA", "1e5", '12" pizza, large', "Café; thé", "logo.png", "a\\b", "Tea, coffee & cake"]
NAMES = [f"word {number}.png" for number in range(len(TEXTS))]
ROWS = list(zip(NAMES, TEXTS, strict=True))


def put(folder, name, content=""):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pairs(path, **options):
    return [(crop.source.name, crop.text) for crop in read_labels(path, LabelOptions(**options))]


def texts(path, **options):
    return [crop.text for crop in read_labels(path, LabelOptions(**options))]


def escaped(text):
    return text.replace("\\", "\\\\").replace('"', '\\"')


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue()


def write_lmdb(folder, labels, **changes):
    folder.mkdir(parents=True)
    with lmdb.open(str(folder)) as file, file.begin(write=True) as transaction:
        values = {"num-samples": str(len(labels))}
        for number, label in enumerate(labels, 1):
            values |= {f"image-{number:09}": f"pixels {number}", f"label-{number:09}": label}
        for key, value in (values | changes).items():
            transaction.put(key.encode(), value.encode())
    return folder / "data.mdb"


WRITTEN = {
    "clovaai": "\n".join(f"{name}\t{text}" for name, text in ROWS),
    "paddle sizes": "\n".join(f"{name}\t{text}\t100\t32" for name, text in ROWS),
    "paddle lists": "\n".join(f"{json.dumps([name])}\t{text}" for name, text in ROWS),
    "icdar": "\n".join(f'{name}, "{escaped(text)}"' for name, text in ROWS),
    "easyocr": "filename,words\n" + "\n".join(f"{name},{text}" for name, text in ROWS),
    "sheet": "sep=;\n" + as_csv([("Notes", "TEXT", "File Name"), *(("", t, n) for n, t in ROWS)], delimiter=";"),
    "pandas": as_csv([("", "crop", "plate"), *((number, *row) for number, row in enumerate(ROWS))]),
    "classes": as_csv([("label", "file_name", "text"), *((3, *row) for row in ROWS)]),
    "jsonl": "\n".join(json.dumps({"file_name": name, "text": text}) for name, text in ROWS),
    "mmocr 0": "\n".join(json.dumps({"text": text, "filename": name}, ensure_ascii=False) for name, text in ROWS),
    "array": json.dumps([{"image": name, "label": text} for name, text in ROWS], indent=1),
    "doctr": json.dumps(dict(ROWS), indent=2),
    "mmocr 1": json.dumps(
        {"metainfo": {}, "data_list": [{"img_path": n, "instances": [{"text": t}]} for n, t in ROWS]}
    ),
    "trdg": "\n".join(f"{name} {text}" for name, text in ROWS),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("form", WRITTEN)
def test_every_text_format_under_one_name(tmp_path, form, encoding):
    content = WRITTEN[form] if encoding == "utf-8" else WRITTEN[form].replace("\n", "\r\n") + "\r\n  \r\n"
    assert pairs(put(tmp_path, "gt.txt", content.encode(encoding))) == ROWS
    assert pairs(tmp_path) == ROWS


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("./12/3/45_Lantern_43210.jpg 43210\n./1/1/2_a_b_7.jpg 7\n", ["Lantern", "a_b"]),
        ("1_cam_20240101.jpg 0042\n", ["0042"]),
        ('["a.jpg", "b.jpg"]\tTwice\n', ["Twice", "Twice"]),
        ('a.png, "One"\n', ["One"]),
        ('a.png," ""One"""\nb.png," ""Two"""\n', ["One", "Two"]),
        ('file,text\na.png, "Tea, coffee"\nb.png, EXIT\n', ["Tea, coffee", "EXIT"]),
        ('file,text\na.png,"NO\nENTRY"\nb.png,="007"\n', ["NO ENTRY", "007"]),
        ('file\ttext\na.png\t"NO\nENTRY"\nb.png\t"A\tB"\n', ["NO ENTRY", "A B"]),
        ('a.png\t"Open\nb.png\tlate"\n', ['"Open', 'late"']),
        ('filename,words\na.jpg,Hello,\nb.jpg,"Hi", he said\nc.jpg,1,250\n', ["Hello,", '"Hi", he said', "1,250"]),
        ("filename,words,\na.jpg,Tea, coffee\nb.jpg,Milk,\n", ["Tea, coffee", "Milk"]),
        ("file,text\na.jpg,Tea,\nb.jpg,Milk,\n", ["Tea", "Milk"]),
        ("# made today\na.png\tCafe\u0301\u00a0 noir\n# more\nb.png\t#1\n", ["Café noir", "#1"]),
        ("path,text,confidence,error\na.png,'=1+1,0.9,\nb.png,'Tis,0.8,\n", ["=1+1", "'Tis"]),
        ("image_id,text\na,One\nb,Two\n", ["One", "Two"]),
        ('{"file_name": "a.png", "text": 36.80}\n', ["36.80"]),
        ('{"a.png": "One", "a.png": "Uno"}', ["One", "Uno"]),
        ('"filename";"words"\n"a.jpg";"Tea";" coffee"\n"b.jpg";"Milk"\n', ["Tea, coffee", "Milk"]),
        ("a.png\tＡＢ１\nb.png\t−5\nc.png\tJoe’s\nd.png\t出口！\n", ["AB1", "-5", "Joe's", "出口！"]),
        ("a.png\tOne\ttrain\nb.png\tTwo\ttrain\nc.png\t3\ttrain\n", ["One", "Two", "3"]),
        ('file,text\na.png,="1.20E+11"\n', ["1.20E+11"]),
        ("file,text,id,width,height,score\na.png,42,1,100,32,0.9\n", ["42"]),
        ("a.png\t“Tea” — 2\n", ['"Tea" - 2']),
        ("path,text,confidence,error\na.png,a;'=1,0.9,\n", ["a;=1"]),
        ("1.jpg Tea, coffee\n2.jpg , and\n3.jpg 1;2\n", ["Tea, coffee", ", and", "1;2"]),
    ],
)
def test_oddities(tmp_path, content, labels):
    assert texts(put(tmp_path, "labels.txt", content)) == labels


@pytest.mark.parametrize(
    ("content", "message", "options", "labels"),
    [
        ("file,make,plate\na.png,Kia,A1\n", "make, plate.; give --text-column", {"text_column": "Plate"}, ["A1"]),
        ("a.png\tOne\tUno\n", "--text-column", {"text_column": "3"}, ["Uno"]),
        ("file,text,\na.png,007,blurry\nb.png,8,\n", "line 2: more columns", {"text_column": "text"}, ["007", "8"]),
        ("big,small,text\na.png,b.png,One\n", "--image-column", {"image_column": "small"}, ["One"]),
        ('{"file_name": "a.png", "label": 3}', "class number", {"text_column": "label"}, ["3"]),
        ("a.png,One,1,2,8,9\n", "--label-format", {"format": LabelFormat.TABLE, "text_column": "2"}, ["One"]),
        ("1_gas_0042.jpg 0042\n", "--label-format", {"format": LabelFormat.TRDG}, ["0042"]),
        ("a.png\tПривет\n".encode("cp1251"), "--encoding", {"encoding": "cp1251"}, ["Привет"]),
    ],
)  # fmt: skip
def test_a_doubt_names_the_option_that_settles_it(tmp_path, content, message, options, labels):
    with pytest.raises(LabelError, match=message):
        texts(put(tmp_path, "labels.txt", content))
    assert texts(tmp_path / "labels.txt", **options) == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"file_name": "a.png", "text": "One"}\n{"file_name": "b.png", "text": NaN}', "line 2: text is missing"),
        ('{"file_name": "a.png", "text": "One"}\n{"file_name": "b.png"', "line 2: not valid JSON"),
        ('{\n"a.png": "One"\n"b.png": "Two"}', "line 3: not valid JSON"),
        ("file,text\na.png,1.23457E+11\n", "line 2: a spreadsheet seems to have rewritten"),
        ("a.png\t1\tSTOP\nb.png\t2\tSTOP\nc.png\t3\tSTOP\n", "several columns"),
        ("file,notes\na.png,blurry\n", "none of file, notes holds labels"),
        ("file;text\na.png;Tea; coffee\n", "line 2: more columns"),
        ("1.jpg One\n2.jpg\n3.jpg Three\n", "line 2: expected a line such as"),
        ("1,2,9,2,9,8,1,8,One\n1,2,9,2,9,8,1,Two\n1,2,9,2,9,8,1,8,Three\n", "line 2: expected a line such as"),
        ("1,2,5,1,9,2,9,8,5,7,1,8,Curved\n", "more than four corners"),
        ('a.jpg\t[{"transcription": "A", "points": [[1, 2, 3]]}]', "line 1, word 1: the outline is not"),
        ("a.png,10,20,150,60,One\n", "seem to hold boxes"),
        ("Bild;links;oben;rechts;unten;text\na.png;10;20;150;60;One\n", "seem to hold boxes"),
        ('file,bbox,text\na.png,"[10, 20, 150, 60]",One\n', "seem to hold boxes"),
        ('{"file_name": "a.png", "bbox": [10, 20, 150, 60], "text": "One"}', "seem to hold boxes"),
        ("file,x,y,w,h,text\na.png,0.1,0.2,0.5,0.1,One\n", "line 2: the outline is in fractions"),
        ("file,x,y,w,h,text\na.png,1,2,,9,One\n", "line 2: the box .* is not 4 plain numbers"),
        ("file,class,xmin,ymin,xmax,ymax\na.png,plate,1,2,8,9\nb.png,plate,1,2,8,9", "classes such as 'plate'"),
        ('{"images": [], "annotations": [{"image_id": 1, "bbox": [1, 2, 8, 9]}]}', "COCO without texts"),
        ('{"images": [], "annotations": [{"image_id": 1, "text": "A"}]}', "image 1: it has annotations"),
        ("<annotation>\n<filename>a.png</filename>\n<object>", "Pascal VOC's XML.*export as COCO"),
        ('<?xml version="1.0"?>\n<annotations><image name="a.png">', "CVAT's XML.*ICDAR"),
        ("file;x;y;w;h;text\na.png;1.210;20;140,5;40;One\n", "line 2: the box .* is not 4 plain numbers"),
        ("1,2,9,2,9,8,1,8,One\n#REF!,2,9,2,9,8,1,8,Two\n", "line 2: expected a line such as"),
        ("0 0.5 0.5 0.2 0.1\n", "YOLO"),
        ("0 0.1 0.1 0.5 0.1 0.5 0.3 0.1 0.3\n", "YOLO"),
        ('[{"data": {"ocr": "a.png"}, "annotations": [{"result": [{"from_name": "bbox"}]}]}]', "Label Studio"),
        (b"PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(LabelError, match=message):
        texts(put(tmp_path, "labels.txt", content))


@pytest.mark.parametrize("seed", range(40))
def test_a_mangled_file_is_read_or_refused_but_never_crashes(tmp_path, seed):
    rng = random.Random(seed)
    for form, content in {**WRITTEN, **PHOTOS, "labelme": LABELME, "results": RESULT}.items():
        characters = list(content)
        for _ in range(rng.randint(1, 6)):
            start = rng.randrange(len(characters) + 1)
            characters[start : start + rng.choice([0, 1, 9, 999])] = rng.choice(['"', *"\n\t,;[]{}\\\0 1", ""])
        try:
            rows = list(crops_of(LabelSet(put(tmp_path, form, "".join(characters)))))
        except LabelError as error:
            rows = [error]
        assert all(form in str(row) for row in rows)


@pytest.mark.parametrize(
    ("labels", "written", "images", "decoy"),
    [
        ("labels.json", "a.png", "images/a.png", "old/a.png"),
        ("set/lists/train.txt", "set/crops/a.png", "set/crops/a.png", ""),
        ("test.txt", "a.png", "imgs/test/a.png", "imgs/train/a.png"),
        ("test_gt/gt.txt", "a.png", "test_images/a.png", "training_images/a.png"),
        ("labels.txt", "C:\\Users\\me\\crops\\a.png", "crops/a.png", ""),
        ("labels.txt", "Cafe\u0301.png", "café.PNG", ""),
        ("labels.txt", "a.png", "a.png", "images/a.png"),
    ],
)
def test_images_are_found(tmp_path, labels, written, images, decoy):
    put(tmp_path, images), put(tmp_path, decoy or "nothing")
    [crop] = read_labels(put(tmp_path, labels, f"{written}\tOne"))
    assert crop.source.samefile(tmp_path / images)


@pytest.mark.parametrize(
    ("labels", "namesake"),
    [("day/gt.txt", "night_images/a.png"), ("day/gt.txt", "a.png"), ("test_gt/gt.txt", "train_img/a.png")],
)
def test_a_lost_image_is_not_replaced_by_another_sets(tmp_path, labels, namesake):
    put(tmp_path, namesake)
    assert not next(read_labels(put(tmp_path, labels, "a.png\tOne"))).source.exists()


def test_two_folders_with_the_same_names_are_not_guessed_between(tmp_path):
    put(tmp_path, "day/a.png"), put(tmp_path, "night/a.png")
    labels = put(tmp_path, "labels.txt", "a.png\tOne")
    with pytest.raises(LabelError, match="day or .*night; give --image-root"):  # noqa: RUF043
        texts(labels)
    assert next(read_labels(labels, LabelOptions(image_root=tmp_path / "day"))).source == tmp_path / "day/a.png"


def test_a_lost_image_does_not_move_the_set_to_a_folder_of_namesakes(tmp_path):
    for name in ("train/a", "train/b", "train/c", "test/a", "test/b"):
        put(tmp_path, f"set/{name}.png")
    rows = "a.png\tOne\nb.png\tTwo\nc.png\tThree"
    assert {crop.source.parent.name for crop in read_labels(put(tmp_path, "set/test.txt", rows))} == {"test"}
    with pytest.raises(LabelError, match="give --image-root"):
        texts(put(tmp_path, "set/labels.txt", rows))


def test_a_folder_that_cant_be_listed_is_reported(tmp_path, monkeypatch, caplog):
    def scandir(path, usual=os.scandir):
        if os.fspath(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return usual(path)

    put(tmp_path, "a.csv", "a.png,One"), put(tmp_path, "locked/b.csv", "b.png,Two")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        assert list(named_sets([tmp_path])) == ["a"]
    assert "locked: Permission denied" in caplog.text


def test_a_folder_gives_its_sets_and_reports_the_rest(tmp_path, caplog):
    caplog.set_level("INFO")
    write_lmdb(tmp_path / "deep/er/SVT", ["One"])
    for name, content in {
        "a.csv": "a.png,One", "README.txt": "See a.png for one.\nAnd more.\nAnd more.", "info.json": '{"name": "x"}',
        "fileState.txt": "a.png\t1", "ic15/gt_1.txt": "1,2,9,2,9,8,1,8,One", "ic15/gt_2.txt": "",
    }.items():  # fmt: skip
        put(tmp_path, name, content)
    assert list(named_sets([tmp_path])) == ["a", "SVT", "ic15"]
    assert all(name in caplog.text for name in ("README.txt", "info.json", "fileState.txt"))


def test_lmdb(tmp_path):
    file = write_lmdb(tmp_path / "set", TEXTS)
    (file.parent / "lock.mdb").unlink()
    assert [crop[:2] for crop in read_labels(tmp_path)] == [(b"pixels %d" % n, t) for n, t in enumerate(TEXTS, 1)]
    assert list(file.parent.iterdir()) == [file]
    with pytest.raises(LabelError, match="num-samples is 2"):
        texts(write_lmdb(tmp_path / "miscounted", TEXTS, **{"num-samples": "2"}))
    big = write_lmdb(tmp_path / "cut", ["x" * 500] * 200)
    big.write_bytes(big.read_bytes()[:40_000])
    with pytest.raises(LabelError, match="cut off"):
        texts(big)


def test_parquet_columns(tmp_path):
    columns = {"path": ["gone.png"], "jpg": [b"pixels"], "label": [3], "words": ["One"], "raw": [36.8]}
    pq.write_table(pa.table(columns), path := tmp_path / "set.bin")
    assert [crop[:2] for crop in read_labels(path)] == [(b"pixels", "One")]
    with pytest.raises(LabelError, match=r"raw is 36\.8, not a string"):
        texts(path, text_column="raw")


@pytest.mark.parametrize("seed", range(12))
def test_shuffling_gives_each_row_once_with_its_own_origin(tmp_path, seed):
    rng = Rng(seed)
    labels = [str(number) for number in range(1, rng.randint(2, 700))]
    write_lmdb(tmp_path / "a", labels)
    table = pa.table({"image": [b"pixels"] * len(labels), "text": labels})
    pq.write_table(table, tmp_path / "b.parquet", row_group_size=rng.randint(1, 400))
    put(tmp_path, "c.txt", "\n".join(f"a.png\t{label}" for label in labels))
    rows = list(shuffled(list(label_sets(tmp_path)), rng))
    assert sorted(rows, key=str) == sorted(read_labels(tmp_path), key=str)
    assert all(row.origin.split()[-1] == row.text for row in rows)
    assert sorted(scattered(seed, rng)) == list(range(seed))


BOX = [(10.0, 20.0), (150.0, 20.0), (150.0, 60.0), (10.0, 60.0)]
WORDS = [LabelledWord(BOX, "1,250"), LabelledWord(BOX, "###", True), LabelledWord(BOX, 'a "b"')]
PADDLE = json.dumps([{"transcription": word.text, "points": word.polygon} for word in WORDS])
MMOCR = [{"text": word.text, "polygon": np.ravel(BOX).tolist(), "ignore": word.ignore} for word in WORDS]
PHOTOS = {
    "icdar 2015": "\ufeff" + "\r\n".join(f"10,20,150,20,150,60,10,60,{word.text}" for word in WORDS),
    "icdar 2015 by Excel": as_csv([*np.ravel(BOX), word.text, ""] for word in WORDS),
    "icdar 2013": "\n".join(f'10 20 150 60 "{escaped(word.text)}"' for word in WORDS),
    "icdar 2013 with commas": "\n".join(f'10, 20, 150, 60, "{escaped(word.text)}"' for word in WORDS),
    "paddle": f"shop.png\t{PADDLE}",
    "paddle by Excel": as_csv([["shop.png", PADDLE]], delimiter=";"),
    "cvat": "\n".join(f'10,20,150,20,150,60,10,60,"{word.text}"' for word in WORDS),
    "cvat, padded": "\n".join(f'10,20,150,20,150,60,10,60,"{word.text}",' for word in WORDS),
    "cvat, mixed": '10 20 150 60 "1,250"\n150,60,10,60,10,20,150,20,"###"\n10 20 150 60 "a "b""',
    "ppocrlabel": "shop.png\t"
    + json.dumps([{"transcription": w.text, "points": BOX[n + 1 :] + BOX[: n + 1]} for n, w in enumerate(WORDS)]),
    "x y w h": as_csv([("file", "x", "y", "w", "h", "text"), *(("shop.png", 10, 20, 140, 40, w.text) for w in WORDS)]),
    "corners": as_csv(
        [("Label", "filename", "width", "height", "XMax", "YMax", "x_min", "y_min")]
        + [(word.text, "shop.png", 200, 100, "150,0", 60, 10, 20) for word in WORDS],
        delimiter=";",
    ),
    "centres": "\n".join(
        json.dumps({"image": "shop.png", "cx": 80, "cy": 40, "w": 140, "h": 40, "text": w.text}) for w in WORDS
    ),
    "coco": json.dumps(
        {
            "images": [{"id": 7, "file_name": "shop.png"}],
            "annotations": [
                {"image_id": 7, "bbox": [10, 20, 140, 40], "segmentation": [], "attributes": {"text": "1,250"}},
                {"image_id": 7, "bbox": [10, 20, 140, 40], "utf8_string": "###"},
                {"image_id": 7, "segmentation": [[150, 60, 150, 20, 10, 20, 10, 60]], "attributes": {"Text": 'a "b"'}},
            ],
        }
    ),
    "mmocr": json.dumps({"data_list": [{"img_path": "shop.png", "instances": MMOCR}]}),
}


@pytest.fixture
def shop(tmp_path):
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[20:60, 10:150] = np.random.default_rng(0).integers(256, size=(40, 140, 3))
    Image.fromarray(pixels).save(tmp_path / "shop.png")
    return pixels


@pytest.mark.parametrize("form", PHOTOS)
def test_photos_and_their_words_cut_out(tmp_path, shop, form):
    for path in (put(tmp_path, "gt_shop.txt", PHOTOS[form]), tmp_path):
        assert [photo[:2] for photo in read_photos(path)] == [(tmp_path / "shop.png", WORDS)]
    crops = list(read_labels(tmp_path))
    assert [crop.text for crop in crops] == ["1,250", 'a "b"']
    assert crops[1].origin.endswith(("line 3", "line 4", "word 3"))
    assert np.array_equal(crops[0].load(), shop[20:60, 10:150])


def test_a_photos_word_may_look_like_a_file_name(tmp_path, shop):
    put(tmp_path, "gt_shop.txt", "10,20,150,20,150,60,10,60,logo.png")
    assert [photo.words for photo in read_photos(tmp_path)] == [[LabelledWord(BOX, "logo.png")]]


def test_a_word_that_cant_be_cut_says_why(tmp_path, shop):
    put(tmp_path, "gt_shop.txt", '910 20 950 60 "Far"\n\n10 20 150 60 ""')
    put(tmp_path, "gt_lost.txt", '10 20 150 60 "Lost"')
    faults = ["lost: no such file", "line 1: the outline lies outside", "line 3: the outline has no text"]
    for crop, fault in zip(read_labels(tmp_path), faults, strict=True):
        with pytest.raises(ImageError, match=fault):
            crop.load()


def test_a_photos_boxes_need_not_be_together(tmp_path):
    rows = "file,x,y,w,h,text\na.png,10,20,140,40,One\nb.png,,,,,\na.png,150,60,-140,-40,007"
    assert [(photo.source.name, photo.words) for photo in read_photos(put(tmp_path, "boxes.csv", rows))] == [
        ("a.png", [LabelledWord(BOX, "One"), LabelledWord(BOX, "007")]), ("b.png", []),
    ]  # fmt: skip


def test_a_box_that_cvat_turned(tmp_path):
    box = {"image_id": 1, "bbox": [10, 20, 140, 40], "attributes": {"plate": "A1", "rotation": 90}}
    coco = put(tmp_path, "coco.json", json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": [box]}))
    [photo] = read_photos(coco, LabelOptions(text_column="plate"))
    assert photo.words == [LabelledWord([(100, -30), (100, 110), (60, 110), (60, -30)], "A1")]


def test_ppocrlabels_folder_gives_each_labelled_word_once(tmp_path, shop):
    words = [{"transcription": text, "points": BOX, "difficult": False} for text in ("One", "*", "TEMPORARY")]
    put(tmp_path, "Label.txt", f"{tmp_path.name}/shop.png\t{json.dumps(words)}")
    put(tmp_path, "rec_gt.txt", "crop_img/shop_crop_0.jpg\tOne")
    assert texts(tmp_path) == ["One"]


SHAPES = [
    {"label": "1,250", "points": [BOX[2], BOX[0]], "shape_type": "rectangle"},
    {"label": "###", "points": BOX[::-1], "shape_type": "polygon"},
    {"label": "text", "description": 'a "b"', "points": BOX, "shape_type": "rectangle"},
]
LABELME = json.dumps({"shapes": SHAPES, "imagePath": "shop.png", "imageData": "AAAA"}, indent=2)


def test_a_folder_of_labelme_files_is_one_set(tmp_path, shop):
    pixels = base64.b64encode((tmp_path / "shop.png").read_bytes()).decode()
    put(tmp_path, "a.json", LABELME)
    put(tmp_path, "b.json", json.dumps({"shapes": SHAPES[:1], "imagePath": "gone.png", "imageData": pixels}))
    [path] = named_sets([tmp_path]).values()
    beside, embedded = read_photos(path)
    assert (beside[:2], embedded.words) == ((tmp_path / "shop.png", WORDS), WORDS[:1])
    assert np.array_equal(embedded.load(), shop)


@pytest.mark.parametrize("seed", range(20))
def test_a_shape_drawn_from_any_corner_is_made_upright(seed):
    rng = random.Random(seed)
    count, slope = rng.randint(2, 7), rng.uniform(-0.5, 0.5)
    top = [(40.0 * n, 40 * n * slope + 5 * math.sin(n)) for n in range(count)]
    polygon = top + [(x, y + 15) for x, y in reversed(top)]
    start = rng.randrange(2 * count)
    assert upright((polygon[start:] + polygon[:start])[:: rng.choice([1, -1])]) == polygon


def reading(text):
    return Reading(text, 0.9, BOX, chars=[Char(character, 0.9, BOX) for character in text])


SCENE = Scene([reading("0pen late"), reading("EXIT")], [*map(reading, ["0pen", "late", "EXIT"])], [0, 0, 1], (200, 100))
RESULT = json.dumps({"path": "shop.png"} | SCENE.to_dict())


@pytest.mark.parametrize(
    ("was", "now", "words"),
    [
        ("", "", ["0pen", "late", "EXIT"]),
        ("0pen", "Open", ["Open", "late", "EXIT"]),
        ('"0pen"', '"Open"', ["Open", "late", "EXIT"]),
        ('"0pen late"', '"Open late"', ["Open", "late", "EXIT"]),
        (r'"0pen late\nEXIT"', '"Open late"', ["Open", "late"]),
    ],
)
def test_our_own_results_load_wherever_they_were_corrected(tmp_path, caplog, was, now, words):
    path = put(tmp_path, "out.jsonl", RESULT.replace(was, now) + '\n{"path": "cut.png", "error": "damaged"}\n')
    assert [photo.words for photo in read_photos(path)] == [[LabelledWord(BOX, word) for word in words]]
    assert "line 2: passed over" in caplog.text


def test_a_correction_without_an_outline_is_refused(tmp_path):
    with pytest.raises(LabelError, match="'NOW' in its corrected text has no outline"):
        texts(put(tmp_path, "out.jsonl", RESULT.replace(r"\nEXIT", r"\nEXIT NOW")))


def test_our_own_results_for_crops_stay_crops(tmp_path):
    assert pairs(put(tmp_path, "out.jsonl", json.dumps({"path": "a.png"} | reading("One").to_dict()))) == [
        ("a.png", "One")
    ]
