"""A damaged model folder is refused, by the name of the file. The shipped ones are whole."""

import gzip
import json
import pickle
import shutil
import tomllib

import pytest
from helpers import ROOT, draw

from wildread import ModelError, Reader
from wildread.modelzoo.checksums import write_checksums
from wildread.modelzoo.folder import CARD, CONFIG, SHIPPED, WEIGHTS, WORDS, ModelFolder
from wildread.modelzoo.presets import PRESETS


def edit(change):
    def apply(path):
        config = json.loads(path.read_bytes())
        change(config)
        path.write_text(json.dumps(config))

    return apply


def zero_some(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    path.write_bytes(content)


def copy_of(model, tmp_path, checksums=True):
    folder = shutil.copytree(SHIPPED / model, tmp_path / "model")
    if not checksums:
        edit(lambda config: config.pop("checksums"))(folder / CONFIG)
    return folder


DAMAGE = {
    "a lost character": (CONFIG, edit(lambda c: c["network"].update(characters=c["network"]["characters"][1:]))),
    "no calibration": (CONFIG, edit(lambda c: c["calibration"].pop("prior"))),
    "an unknown weight": (CONFIG, edit(lambda c: c["calibration"]["prior"].update(shore=1))),
    "a word for a weight": (CONFIG, edit(lambda c: c["calibration"]["prior"].update(base="x"))),
    "no graphs": (CONFIG, edit(lambda c: c.update(graphs={}))),
    "settings cut short": (CONFIG, lambda path: path.write_bytes(path.read_bytes()[:99])),
    "an empty file": (WORDS, lambda path: path.write_bytes(b"")),
    "no words": (WORDS, lambda path: path.write_bytes(gzip.compress(b""))),
    "no frequencies": (WORDS, lambda path: path.write_bytes(gzip.compress(b"cat\ndog\n"))),
    "zeroed words": (WORDS, zero_some),
    "a graph cut short": ("encoder.onnx", lambda path: path.write_bytes(path.read_bytes()[:9999])),
    "another kind's graph": ("encoder.onnx", lambda path: shutil.copy(SHIPPED / "detector/detector.onnx", path)),
}


@pytest.mark.parametrize("checksums", [True, False])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_as_the_model_opens(tmp_path, damage, checksums):
    folder, (name, spoil) = copy_of("vst", tmp_path, checksums), DAMAGE[damage]
    spoil(folder / name)
    with pytest.raises(ModelError, match=name):
        Reader(folder)


@pytest.mark.parametrize(
    ("model", "name", "device"),
    [("vst", "encoder.onnx", "cpu"), ("strtrans", "decoder.onnx", "cpu"), ("vst", WEIGHTS, "cpu:0")],
)
def test_zeroed_weights_are_refused(tmp_path, model, name, device):
    zero_some((folder := copy_of(model, tmp_path)) / name)
    with pytest.raises(ModelError, match=f"{name}: damaged"):
        Reader(folder, device=device)


def test_a_damaged_detector_is_refused(tmp_path):
    zero_some((folder := copy_of("detector", tmp_path)) / "detector.onnx")
    with pytest.raises(ModelError, match=r"detector\.onnx: damaged"):
        Reader(detector=folder).read(draw("Garden", margin=150))


@pytest.mark.parametrize("model", ["vst", "strtrans"])
def test_a_folder_without_checksums_opens(tmp_path, model):
    folders = [copy_of(name, tmp_path / name, checksums=False) for name in (model, "detector")]
    assert Reader(folders[0], detector=folders[1]).read(draw("Garden", margin=150)).text == "Garden"


def test_harmless_and_deliberate_changes_are_accepted(tmp_path):
    folder = copy_of("vst", tmp_path)
    (folder / CONFIG).write_bytes((folder / CONFIG).read_bytes().replace(b"\n", b"\r\n"))
    (folder / CARD).write_text("Ours")
    (folder / WEIGHTS).unlink()
    assert Reader(folder).read_crop(draw("Garden")).text == "Garden"
    (folder / WORDS).write_bytes(gzip.compress(b"zorvex\t4.0\n"))
    write_checksums(folder)
    assert ModelFolder(folder).words().zipf("zorvex") == 4


@pytest.mark.parametrize("path", sorted(SHIPPED.glob(f"*/{CONFIG}")), ids=lambda path: path.parent.name)
def test_a_shipped_folder_has_a_right_checksum_for_every_file(path):
    folder = ModelFolder(path.parent)
    assert set(folder.checksums) == {file.name for file in folder.path.iterdir()} - {CARD}
    folder.check_files()


@pytest.mark.parametrize("model", ["vst", "strtrans"])
def test_a_compact_preset_has_its_shipped_models_layers(model):
    preset, shipped = PRESETS[f"{model}-compact"].to_dict(), ModelFolder(model).network.to_dict()
    assert preset | {"characters": ""} == shipped | {"characters": ""}


@pytest.mark.parametrize("path", sorted(SHIPPED.glob(f"*/{WORDS}")), ids=lambda path: path.parent.name)
def test_a_word_table_carries_its_whole_notice(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    notice = "".join(f"{line[2:]}\n" for line in lines if line.startswith("#"))
    assert notice.endswith((ROOT / "LICENSE-SCOWL").read_text("utf-8"))
    words = ModelFolder(path.parent).words()
    assert words.zipf("the") > words.zipf("bakery") > words.zipf("zorvex") == 0
    assert not words.has_prefix("#")


def test_the_packages_metadata_names_every_licence_in_it():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert {"Apache-2.0", "OFL-1.1", "Bitstream-Vera", "LicenseRef-SCOWL"} <= set(project["license"].split(" AND "))
    named = {path for pattern in project["license-files"] for path in ROOT.glob(pattern)}
    assert {*ROOT.glob("LICENSE*"), *(ROOT / "src").rglob("LICENSE*")} <= named


def test_a_folders_own_detector_is_used_unless_another_is_named(tmp_path):
    folder = copy_of("vst", tmp_path)
    assert Reader(folder).settings["detector"] == "detector"
    own = shutil.copytree(SHIPPED / "detector", folder / "detector")
    for named, used in ((None, own), ("detector", "detector")):
        assert pickle.loads(pickle.dumps(Reader(folder, detector=named))).settings["detector"] == used
    zero_some(own / "detector.onnx")
    for use in (ModelFolder(folder).check_files, lambda: Reader(folder).read(draw("Garden"))):
        with pytest.raises(ModelError, match=r"detector\.onnx: damaged"):
            use()


@pytest.mark.parametrize("name", ["lines", "detector"])
def test_a_subfolder_of_other_things_is_no_part_but_half_a_part_is_named(tmp_path, name):
    folder = copy_of("vst", tmp_path)
    (folder / name).mkdir()
    draw("Garden").save(folder / name / "sample.png")
    assert Reader(folder).read_crop(folder / name / "sample.png").text == "Garden"
    (folder / name / f"{name}.onnx").touch()
    with pytest.raises(ModelError, match=rf"{name}: neither"):
        Reader(folder)
