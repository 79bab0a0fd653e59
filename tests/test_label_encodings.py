import pytest
from helpers import draw, run

from wildread import LabelError
from wildread.data.label_filter import LabelFilter
from wildread.data.labels import LabelOptions, read_labels
from wildread.modelzoo.presets import PRESETS
from wildread.training.recipe import RealData
from wildread.training.tasks.recognition.real import RealCrops


def sheet(folder, labels, encoding):
    for number, label in enumerate(labels):
        draw(label).save(folder / f"{number}.png")
    rows = "".join(f"{number}.png;{label}\r\n" for number, label in enumerate(labels))
    (folder / "labels.csv").write_bytes(f"file;text\r\n{rows}".encode(encoding))
    return folder / "labels.csv"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", ["А123ВС"]), ("cp1251", ["А111АА"]), ("cp1251", ["Hotel", "ул. Ленина 5"]), ("cp1250", ["Dvořák"]),
        ("cp1250", ["Café", "Müller", "Náměstí", "Škoda"]), ("cp1250", ["Łódź"]), ("cp1254", ["Ağrı"]),
        ("cp1257", ["Rīga"]), ("cp1253", ["ΤΑΞΙ"]), ("koi8-r", ["Аптека"]), ("shift_jis", ["出口"]), ("gbk", ["出口"]),
        ("mac_roman", ["Café"]), ("cp850", ["Müller"]),
    ],
)  # fmt: skip
def test_another_code_page_is_refused_until_it_is_named(tmp_path, encoding, labels):
    path = sheet(tmp_path, labels, encoding)
    with pytest.raises(LabelError, match="--encoding"):
        list(read_labels(path))
    assert [crop.text for crop in read_labels(path, LabelOptions(encoding=encoding))] == labels


@pytest.mark.parametrize(
    "labels",
    [["Café", "Straße", "£5", "20°"], ["Crème brûlée"], ["Señor", "Málaga"], ["Søren"], ["Città"], ["Bœuf"], ["Été"]],
)
def test_western_excel_files_load(tmp_path, labels):
    assert [crop.text for crop in read_labels(sheet(tmp_path, labels, "cp1252"))] == labels


@pytest.mark.parametrize("label", ["Gdańsk", "Győr", "Bălan"])
def test_an_accent_alone_tells_the_code_page(tmp_path, reader, label):
    if not set(label) <= set(reader.alphabet):
        pytest.skip("the shipped model can't tell this accent from the Western one")
    with pytest.raises(LabelError, match="--encoding"):
        list(read_labels(sheet(tmp_path, [label], "cp1250")))


def test_a_named_encoding_leaves_unicode_files_alone(tmp_path):
    [crop] = read_labels(sheet(tmp_path, ["Привет"], "utf-8"), LabelOptions(encoding="cp1251"))
    assert crop.text == "Привет"


def test_the_words_of_photos_are_checked_too(tmp_path):
    (image := draw("Dvořák")).save(tmp_path / "a.png")
    (tmp_path / "gt_a.txt").write_bytes(f'0 0 {image.width} {image.height} "Dvořák"'.encode("cp1250"))
    with pytest.raises(LabelError, match=r"gt_a\.txt, line 1: .*'Dvoøák'.*--encoding"):
        list(read_labels(tmp_path))


def test_every_command_refuses_alike(tmp_path):
    from wildread.training.finetune.examples import read_rows

    path = sheet(tmp_path, ["Dvořák"], "cp1250")
    for command in (["eval"], ["data", "check", "--no-dispute"]):
        result = run(*command, path)
        assert result.returncode
        assert "--encoding" in result.stderr
    with pytest.raises(LabelError, match="--encoding"):
        read_rows([path], LabelOptions(), 1, float("inf"))
    with pytest.raises(LabelError, match="--encoding"):
        RealCrops([RealData(path=path)], LabelFilter(PRESETS["vst-compact"]))
