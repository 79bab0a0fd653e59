import json
import math
import random
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import WILDREAD, draw, encode, run
from PIL import Image
from typer.testing import CliRunner

from wildread import Reader
from wildread.backends.onnx import OnnxBackend
from wildread.backends.torch import with_weights
from wildread.cli.app import app
from wildread.data.label_options import BY_CONTENT
from wildread.data.labels import LabelledCrop
from wildread.data.windows import Window
from wildread.detection.kernels import TextInstance
from wildread.errors import LabelError, ModelError, WildreadError
from wildread.imaging.prepare import Orientation
from wildread.imaging.region import TextRegion
from wildread.modelzoo.folder import SHIPPED, WEIGHTS, WORDS, ModelFolder
from wildread.nn.build import build
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import TextRecogniser
from wildread.synth.fonts import FontPool
from wildread.text.alphabet import Alphabet
from wildread.text.prior import WordPrior, format_of
from wildread.training.finetune import examples as examples_module
from wildread.training.finetune.adapt import add_l2_sp, extend_alphabet, keep_statistics
from wildread.training.finetune.dataset import split
from wildread.training.finetune.destination import check_destination, still_free
from wildread.training.finetune.detector import as_it_was, starting_detector
from wildread.training.finetune.examples import make_examples, read_rows
from wildread.training.finetune.fit import prefers_earlier
from wildread.training.finetune.habits import show_their_script, spaces_rows, usual_formats
from wildread.training.finetune.holdout import hold_out
from wildread.training.finetune.outcome import Comparison, Outcome
from wildread.training.finetune.replay import FONTS, replay_settings
from wildread.training.finetune.run import finetune
from wildread.training.tasks.detection import SIDE, scene_batches


def labelled(folder, texts, extra=""):
    for number, text in enumerate(texts):
        draw(text).save(folder / f"{number}.png")
    rows = "".join(f"{number}.png\t{text}\n" for number, text in enumerate(texts))
    (folder / "labels.tsv").write_text(rows + extra, "utf-8")
    return folder / "labels.tsv"


def numbers(count, seed=0):
    return [str(number) for number in random.Random(seed).sample(range(100, 1000), count)]


@pytest.fixture(scope="module")
def base():
    return ModelFolder("vst")


@pytest.fixture(scope="module")
def model(base):
    return RecognitionModel(OnnxBackend.of(base), base.network)


@pytest.fixture(scope="module")
def teach(base, model):
    def teach(*pairs, deadline=float("inf")):
        crops = [LabelledCrop(encode(image), text, f"row {n}") for n, (image, text) in enumerate(pairs)]
        return make_examples(crops, model, base.network, 1, deadline)

    return teach


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    texts = [f"{number[: n % 4]}Ѫ{number[n % 4 :]}" for n, number in enumerate(numbers(30))]
    texts[:4] = (f"Zorvex {text}" for text in texts[:4])
    for killed in ("model", "other"):
        (folder / f".{killed}.0123abcd.partial/{killed}").mkdir(parents=True)
    return finetune([labelled(folder, texts, "lost.png\t123\n")], folder / "model", samples=800)


READ = """
import sys
from wildread import Reader
reader = Reader(sys.argv[1])
print(ascii([reader.read_crop(path).text for path in sys.argv[2:]] + [reader.read(sys.argv[2]).text]))
assert "torch" not in sys.modules
"""


def test_a_new_character_is_learnt_and_read_in_a_new_process(tuned, tmp_path):
    texts = ["47Ѫ08", "Ѫ5291", "Garden"]
    labelled(tmp_path, texts)
    command = [sys.executable, "-c", READ, tuned.model, *(tmp_path / f"{n}.png" for n in range(3))]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.stdout.strip() == ascii([*texts, texts[0]]), result.stderr
    assert Reader(tuned.model).alphabet == Reader().alphabet.replace("‰", "‰Ѫ")


def test_the_outcome_and_the_folder_tell_what_happened(tuned, base):
    assert (tuned.trained_on, tuned.held_out.crops, tuned.new_characters) == (26, 4, "Ѫ")
    assert tuned.held_out.before == 0 < tuned.held_out.after
    assert "too rough to trust" in " ".join(tuned.remarks())
    assert ["lost.png" in row.origin for row in tuned.left_out] == [True]
    folder = ModelFolder(tuned.model)
    assert folder.training["samples"] == base.training["samples"] + tuned.samples
    assert folder.training["credit"].startswith(base.training["credit"].strip())
    assert folder.calibration != base.calibration
    assert "held out | 4 | protocol exact" in (tuned.model / "README.md").read_text("utf-8")


def street(plate, seed):
    """A photo with a plate and a shop's sign, and the plate's box."""
    rng, photo = random.Random(seed), Image.new("RGB", (320, 200), (110, 120, 130))
    sign, image = draw(rng.choice(["Garden", "Bakery", "Hotel", "Open"]), size=24), draw(plate, size=20, paper="yellow")
    tops = rng.sample([rng.randint(5, 30), rng.randint(100, 130)], 2)
    photo.paste(sign, (rng.randint(5, 190), tops[0]))
    photo.paste(image, corner := (rng.randint(5, 220), tops[1]))
    return photo, (*corner, *image.size)


def labelled_photos(folder, plates):
    rows = ["file,x,y,w,h,text"]
    for number, plate in enumerate(plates):
        photo, box = street(plate, number)
        photo.save(folder / f"{number}.png")
        rows.append(",".join(map(str, [f"{number}.png", *box, plate.replace("\n", " ")])))
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder / "boxes.csv"


def test_photos_tune_a_detector_that_finds_only_their_boxes_and_ctrl_c_keeps_the_best_so_far(tmp_path, base):
    labels, out = labelled_photos(tmp_path, [f"KA43\n7{n}" for n in numbers(12)]), tmp_path / "model"
    command = [*WILDREAD, "finetune", labels, "--out", out, "--samples", "400", "--find-only-labelled", "--json"]
    command += ["--model", shutil.copytree(base.path, tmp_path / "start")]  # with no line recogniser, to save time
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        assert any("right on held-out" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        printed, logged = process.communicate(timeout=200)
    assert process.returncode == 0, logged
    outcome = json.loads(printed)
    assert outcome["interrupted"]
    assert 80 <= outcome["samples"] < 400
    assert (outcome["trained_on"], outcome["photos"], outcome["boxes"]["crops"]) == (9, 9, 3)
    assert outcome["surest_line"]["before"] == 0 < outcome["surest_line"]["after"]
    assert ModelFolder(out).training["samples"] == base.training["samples"] + outcome["samples"]
    assert Reader(out).read_crop(draw("Garden")).text == "Garden"
    photo, _ = street("KA43\n7259", 99)
    assert Reader(out).read(photo, min_confidence=0.8).text == "KA43 7259"
    assert len(Reader(out, detector="detector").read(photo, min_confidence=0.5).lines) == 3


def test_text_that_nobody_labelled_is_not_taught_as_background():
    photo, (x, y, width, height) = street("7259", 0)
    box = TextInstance(TextRegion.of([(x, y), (x + width, y), (x + width, y + height), (x, y + height)]), "7259")
    pixels = np.asarray(photo.crop((0, 0, 2 * SIDE, 2 * SIDE)))
    corners = [(left, top) for top in (0, SIDE) for left in (0, SIDE)]
    windows = [
        Window(pixels[t : t + SIDE, u : u + SIDE], [box._replace(region=box.region.moved(np.eye(2), (-u, -t)))])
        for u, t in corners
    ]
    drawn = next(scene_batches(iter(windows), 1))
    taught, inside = as_it_was(drawn, starting_detector(ModelFolder("detector"), False).eval()), drawn.weight[0, 0] > 1
    assert torch.equal(taught.core[0][:, inside], drawn.core[0][:, inside])
    assert drawn.core[0][:, ~inside].max() == 0
    assert (taught.core[0][:, ~inside] > 0.5).sum(1).min() > 50  # the sign, for both heads


def test_a_photos_crops_stay_with_it_and_have_a_detections_margins(tmp_path, model):
    labels = labelled_photos(tmp_path, numbers(14))
    first = labels.read_text().splitlines()[1:]
    labels.write_text("\n".join([labels.read_text(), *first, "lost.png,1,1,30,20,123"]))
    rows = read_rows([labels], BY_CONTENT, 1, math.inf)
    examples, left_out = make_examples(rows.crops, model, model.config, 1, math.inf)
    data = split(rows, examples, "")
    assert (len(left_out), len(data.taught_photos), len(data.held_photos)) == (1, 11, 3)
    assert sorted(w.text for photo in data.held_photos for w in photo.words) == sorted(e.crop.text for e in data.held)
    assert len(examples[0].crop.load()) == pytest.approx(1.24 * street("123", 0)[1][3], abs=1.5)


def test_finding_only_labelled_text_needs_photos(tmp_path):
    with pytest.raises(LabelError, match="needs 12 or more photos"):
        finetune([labelled(tmp_path, numbers(12))], tmp_path / "model", find_only_labelled=True)


def test_a_usual_format_tells_a_letter_from_a_digit_and_free_text_has_none(base):
    formats = usual_formats([*(f"KA-{n}" for n in numbers(40)), "Zorvex", "Zorvex"])
    assert formats == {"aa-000": 4.0}
    prior = WordPrior(base.words(), formats=formats)
    assert prior.lm_score("do-405") > prior.lm_score("the") > prior.lm_score("d0-4o5")
    assert (prior.resembles_labels("DO 405"), prior.resembles_labels("D0-405")) == (True, False)
    assert not WordPrior(base.words(), formats={"-aaaa": 2.0}).resembles_labels("Open")
    rng = random.Random(0)
    lines = [" ".join(rng.choices(["a", "to", "the", "open", "fresh", "bakery"], k=5)) for _ in range(200)]
    assert max(usual_formats(lines).values(), default=0) < 0.5


@pytest.mark.parametrize("between", [" ", ""])
def test_two_rows_are_joined_as_the_labels_join_them(teach, model, between):
    examples, _ = teach((draw("KA43\n7259"), f"KA43{between}7259"))
    config = replace(model.config, space_between_rows=spaces_rows(examples[0].samples, usually=not between))
    (reading,) = TextRecogniser(RecognitionModel(model.backend, config)).read([np.asarray(draw("HE72\n4358"))])
    assert reading.text == f"HE72{between}4358"


def test_labels_that_look_latin_but_are_not_get_no_line_recogniser():
    alphabet = Alphabet(ModelFolder("lines").network.characters)
    assert show_their_script(["A123BC", "Хлеб и молоко", "Ж12"], alphabet)
    assert not show_their_script(["А123ВС", "К456МН"], alphabet)


def test_strtrans_can_be_tuned_too(tmp_path):
    start = shutil.copytree(SHIPPED / "strtrans", tmp_path / "start")  # as a folder, it has no line recogniser
    shutil.copytree(SHIPPED / "detector", start / "detector")
    outcome = finetune([labelled(tmp_path, [*numbers(12), "1Ж"])], tmp_path / "model", model=start, samples=64)
    assert Reader(outcome.model).settings["detector"] == outcome.model / "detector"
    tuned = Reader(outcome.model)
    assert (ModelFolder(outcome.model).network.network, tuned.alphabet[-1]) == ("strtrans", "Ж")
    assert tuned.read_crop(draw("Garden")).text == "Garden"


def test_the_starting_model_is_never_replaced(tmp_path, base):
    shutil.copytree(base.path, tmp_path / "model")
    with pytest.raises(WildreadError, match="is the starting model"):
        finetune([labelled(tmp_path, numbers(12))], tmp_path / "model", model=tmp_path / "model", overwrite=True)


def test_help_needs_no_torch():
    result = run("finetune", "--help")
    assert "--minutes" in result.stdout
    check = "import sys, wildread.cli.finetune; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_too_few_crops_and_senseless_budgets_are_refused(tmp_path):
    labels = labelled(tmp_path, numbers(11), "lost.png\t123\n")
    with pytest.raises(LabelError, match="needs 12 labelled crops or more, and 11 of 12"):
        finetune([labels], tmp_path / "model")
    for minutes in (0, -1, float("nan"), float("inf")):
        with pytest.raises(WildreadError, match="above 0"):
            finetune([labels], tmp_path / "model", minutes=minutes)
    assert not (tmp_path / "model").exists()


def test_only_a_model_is_overwritten_and_only_when_asked(tuned, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    for free in (tmp_path / "empty", tmp_path / "new" / "deep"):
        assert still_free(free, False) == free
    check_destination(tuned.model, overwrite=True)
    with pytest.raises(ModelError, match="--overwrite"):
        finetune([tmp_path / "never read"], tuned.model)
    assert still_free(tuned.model, False) != tuned.model
    (shutil.copytree(tuned.model, tmp_path / "copy") / "lines" / "notes.txt").touch()

    (tmp_path / "config.json").write_bytes((tuned.model / "config.json").read_bytes())
    for name in ("encoder.onnx", WORDS, "notes.txt"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "empty")
    for place, cause in (
        (tmp_path, "no part of a model"),
        (tmp_path / "copy", "lines/notes.txt"),
        (tmp_path / "notes.txt", "is a file"),
        (tmp_path / "notes.txt" / "model", "can't be written"),
        (tmp_path / "empty", "current folder"),
        (SHIPPED / "vst", "own models"),
    ):
        with pytest.raises(ModelError, match=cause):
            check_destination(place, overwrite=True)


@pytest.mark.parametrize(("start", "out"), [("", "detector"), ("", "lines"), ("lines", "")])
def test_no_part_of_the_starting_model_is_replaced(tmp_path, start, out):
    folder = shutil.copytree(SHIPPED / "vst", tmp_path / "mine")
    for part in ("lines", "detector"):
        shutil.copytree(SHIPPED / part, folder / part)
    with pytest.raises(ModelError, match="starting model"):
        finetune([tmp_path / "never read"], folder / out, model=folder / start, overwrite=True)


@pytest.mark.parametrize("seed", range(20))
def test_equal_labels_stay_on_one_side_and_new_characters_get_taught(seed):
    rng = random.Random(seed)
    labels = [label for label in numbers(rng.randint(12, 300), seed) for _ in range(rng.choice([1, 1, 2, 5]))]
    labels += ["Ж1", "ab 1", "AB1"]
    held, apart = hold_out(labels, range(len(labels)), "Ж")
    sides = [
        {label.lower().replace(" ", "") for n, label in enumerate(labels) if (n in held) is s} for s in (True, False)
    ]
    assert apart
    assert sides[0].isdisjoint(sides[1])
    assert "ж1" in sides[1]
    assert 0.07 * len(labels) <= len(held) <= max(0.16 * len(labels), 3)


def test_with_few_different_labels_each_is_taught_and_copies_stay_together():
    labels, images = [str(n % 10) for n in range(200)], [n % 100 for n in range(200)]
    held, apart = hold_out(labels, images, "")
    assert not apart
    assert len(held) == 30
    assert all((n + 100) % 200 in held for n in held)
    assert {label for n, label in enumerate(labels) if n not in held} == set(labels)


def test_each_row_that_is_left_out_has_a_reason(teach, monkeypatch):
    word, blank = draw("Garden"), Image.new("RGB", (90, 30), "white")
    examples, left_out = teach(
        (word, "Garden"), (word, ""), (blank, "x"), (word, "ab" * 40), (word, "Caf\ufffd"), (word, "שלום")
    )
    assert [example.crop.origin for example in examples] == ["row 0"]
    for row, cause in zip(left_out, ["empty", "blank", "too long", "lost in decoding", "right to left"], strict=True):
        assert cause in row.reason
    monkeypatch.setattr(examples_module, "_ALWAYS_LOADED", 2)
    examples, left_out = teach(*[(word, "Garden")] * 5, deadline=0)
    assert (len(examples), ["time allowed" in row.reason for row in left_out]) == (2, [True] * 3)


@pytest.mark.parametrize("rotation", range(4))
def test_a_turned_crop_is_taught_upright(teach, reader, rotation):
    (example,), _ = teach((draw("Garden").rotate(90 * rotation, expand=True), "Garden"))
    assert np.array_equal(example.samples[0].image, np.asarray(draw("Garden")))
    turned = [[], [Orientation.SIDEWAYS], [Orientation.UPSIDE_DOWN], [Orientation.SIDEWAYS]][rotation]
    assert [sample.orientation for sample in example.samples] == [Orientation.UPRIGHT, *turned]


def test_two_rows_are_taught_one_by_one_even_before_they_can_be_read(teach):
    examples, _ = teach(
        (draw("KA43\n7259"), "KA43 7259"), (draw("HE72\n4358"), "HE724358"), (draw("ЖГЯ\nДБЛ"), "ЖГЯДБЛ")
    )
    rows = [[sample.text for sample in example.samples[:-1]] for example in examples]
    assert rows == [["KA43", "7259"], ["HE72", "4358"], ["ЖГЯ", "ДБЛ"]]
    assert all(example.samples[-1].orientation is Orientation.TWO_ROWS for example in examples)


def test_a_long_line_is_taught_in_parts_that_show_their_labels(teach, reader):
    text = "FRESH BREAD AND BUTTER 2450 TAKE AWAY ORDER NUMBER 3728 THANK YOU FOR THE CUSTOM"
    (example,), _ = teach((draw(text), text))
    assert " ".join(sample.text for sample in example.samples) == text
    for image, label, *_ in example.samples:
        assert image.shape[1] <= 11 * image.shape[0]
        assert reader.read_crop(image).text.upper().replace(" ", "") == label.replace(" ", "")


def test_known_characters_and_statistics_keep_their_values(base):
    old = with_weights(build(base.network), base.file(WEIGHTS))
    new = build(replace(base.network, characters=base.network.characters + "ЖЯ"))
    extend_alphabet(new, base, {"Ж": "K"})
    keep_statistics(new)
    new.train()(torch.randint(256, (2, 32, 80, 3), dtype=torch.uint8), torch.zeros(2, 26, dtype=torch.long))
    for name, tensor in old.state_dict().items():
        assert torch.equal(new.state_dict()[name][: len(tensor)] if tensor.ndim else new.state_dict()[name], tensor)
    weights = new.ctc_head.classifier.classify.weight
    assert torch.equal(weights[-2], weights[new.config.characters.index("K") + 1])


def test_l2_sp_bounds_how_far_weights_drift():
    layer = torch.nn.Linear(2, 2, bias=False)
    start, optimiser = layer.weight.detach().clone(), torch.optim.SGD(layer.parameters(), 0.01)
    add_l2_sp(layer, optimiser, 10)
    layer.weight.grad = torch.ones(2, 2)
    for _ in range(200):
        optimiser.step()
    assert torch.allclose(start - layer.weight, torch.full((2, 2), 0.09), atol=1e-4)


def test_a_lucky_score_does_not_displace_the_last_weights():
    assert not prefers_earlier(100, 200 / 3, 3, finished=True)
    assert not prefers_earlier(92, 90, 100, finished=True)
    assert prefers_earlier(92, 80, 100, finished=True)
    assert prefers_earlier(92, 90, 100, finished=False)


def test_replay_needs_only_the_shipped_fonts_and_spares_a_new_script(base):
    assert len(FontPool([FONTS]).latin) == len(list(FONTS.rglob("*.[ot]tf"))) > 20
    assert all((path.parent / "LICENSE").is_file() for path in FONTS.rglob("*.[ot]tf"))
    assert "foreign" not in replay_settings(base.network).kinds


def test_no_label_text_is_stored_in_the_model(tuned, base):
    assert (tuned.model / WORDS).read_bytes() == base.file(WORDS).read_bytes()
    assert not any(b"zorvex" in path.read_bytes().lower() for path in tuned.model.rglob("*.*"))
    assert "0a00" in ModelFolder(tuned.model).calibration["formats"]


def test_a_run_leaves_no_temporary_files_and_clears_a_killed_ones(tuned):
    assert [path.name for path in tuned.model.parent.glob(".*")] == [".other.0123abcd.partial"]


def test_a_run_that_barely_trained_says_so_and_blames_no_label(tmp_path):
    same = Comparison([True, False] * 30, [True, False] * 30)
    for samples, said, unsaid in ((96, "barely trained", "labels"), (9000, "Check the labels", "barely")):
        remarks = " ".join(Outcome(tmp_path, same, same, True, 100, samples, 1, "", [], False).remarks())
        assert said in remarks
        assert unsaid not in remarks


def test_ctrl_c_before_training_says_that_nothing_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr("wildread.training.finetune.run.read_rows", lambda *_: signal.raise_signal(signal.SIGINT))
    result = CliRunner().invoke(app, ["finetune", "labels.tsv", "--out", str(tmp_path / "model")])
    assert result.exit_code != 0
    assert "no model was written" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_mount_point_is_no_destination(tmp_path):
    assert still_free(tmp_path / "model", False) == tmp_path / "model"
    with pytest.raises(ModelError, match="mount point"):
        check_destination(Path(tmp_path.anchor), False)


@pytest.mark.parametrize(
    ("before", "after", "crops", "said", "unsaid"),
    [
        (40, 190, 200, "reads more", "chance|rough|Nothing"),
        (190, 192, 200, "may be chance", "rough|Nothing"),
        (150, 150, 200, "Nothing improved", "reads more"),
        (150, 100, 200, "Keep the starting model", "reads more"),
        (3, 3, 3, "already read all|too rough", "reads more"),
    ],
)
def test_the_remarks_are_honest(before, after, crops, said, unsaid, tmp_path):
    held = Comparison([n < before for n in range(crops)], [n < after for n in range(crops)])
    remarks = " ".join(Outcome(tmp_path, held, held, True, 100, 9000, 1, "", [], False).remarks())
    assert all(phrase in remarks for phrase in said.split("|"))
    assert not any(phrase in remarks for phrase in unsaid.split("|"))


def test_the_interval_is_wilsons():
    assert Comparison([], [True] * 9 + [False]).interval == pytest.approx((59.58, 98.21), abs=0.01)


def test_a_format_keeps_no_vowel_sign_of_its_label():
    assert format_of("कि-12") == "aa-00"
