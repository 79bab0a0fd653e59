import itertools
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import draw, encode

from wildread.data.label_filter import LabelFilter, RejectReason
from wildread.data.rng import Rng
from wildread.errors import RecipeError
from wildread.evaluation.check import Check
from wildread.evaluation.scores import open_sets
from wildread.modelzoo.presets import PRESETS
from wildread.results import Reading
from wildread.training.recipe import RealData
from wildread.training.tasks.recognition import real
from wildread.training.tasks.recognition.real import RealCrops

FITNESS = LabelFilter(PRESETS["vst-compact"])
LINES = [
    ("good.png\tHOTEL", None),
    ("lost.png\tGone", "image"),
    ("broken.png\tCut", "image"),
    ("infinity.png\t5∞", "characters"),
    ("short.png\t" + "long " * 12, "length"),
    ("no tab here", "row"),
    ("copy.bmp\tHOTEL", "duplicate"),
    ("good.png\tHotel", "conflict"),
    ("blank.png\t", "empty"),
    ("tall.png\tSTAIRS", "upright"),
    ("wrong.png\t<b>Market", "disputed"),
]


@pytest.fixture
def labels(tmp_path):
    for name, text in {"good": "HOTEL", "infinity": "5∞", "short": "on", "blank": "-", "wrong": "GARDEN"}.items():
        draw(text).save(tmp_path / f"{name}.png")
    draw("HOTEL").save(tmp_path / "copy.bmp")
    draw("STAIRS").rotate(90, expand=True).save(tmp_path / "tall.png")
    (tmp_path / "broken.png").write_bytes(encode(draw("Cut"))[:99])
    (tmp_path / "labels.tsv").write_text("\n".join(line for line, _ in LINES), "utf-8")
    return tmp_path / "labels.tsv"


def test_each_problem_has_its_line_and_training_agrees(labels):
    check = Check(FITNESS, lambda pixels, name: Reading("ho tel", 0.95, []))
    problems = list(check.problems(open_sets([labels])))
    expected = [(f"{labels}, line {number}", kind) for number, (_, kind) in enumerate(LINES, 1) if kind]
    assert [(problem.origin, problem.kind.name.lower()) for problem in problems] == expected
    crops = RealCrops([RealData(path=labels)], FITNESS)
    left_out = {(origin.partition(": ")[0], why) for why, origins in crops.left_out.items() for origin in origins}
    assert left_out == {problem[:2] for problem in problems if isinstance(problem.kind, RejectReason)}
    assert (check.counts["labels"].rows, check.counts["labels"].usable, len(crops.held)) == (11, 5, 5)


def test_an_unsure_model_disputes_nothing(labels):
    labels.write_text("good.png\tMOTEL")
    check = Check(FITNESS, lambda pixels, name: Reading("HOTEL", 0.8, []))
    assert not list(check.problems(open_sets([labels])))
    assert not check.failed


def test_the_command_draws_a_sheet_without_torch(labels, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from wildread.cli.app import main; main()"
    arguments = ["data", "check", labels, "--json", "--sheet", tmp_path / "sheet.html"]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert result.returncode == 1
    assert json.loads(result.stdout)["sets"]["labels"]["usable"] == 5
    sheet = (tmp_path / "sheet.html").read_text("utf-8")
    assert sheet.count("<img") == 8
    assert "&lt;b&gt;Market" in sheet
    assert str(tmp_path) not in sheet


@pytest.mark.parametrize(
    ("ctc_head", "text", "fits"),
    [(True, "ab" * 10, True), (True, "ab" * 10 + "a", False), (True, "a" * 10, True), (True, "a" * 11, False),
     (False, "a" * 13, True), (False, "a" * 14, False)],
)  # fmt: skip
def test_a_label_fits_the_frames_or_the_slots(ctc_head, text, fits):
    config = replace(PRESETS["vst-compact"], ctc_head=ctc_head)
    assert config.fits(text, config.buckets[0]) is fits  # 20 frames, or 14 slots


def test_a_large_set_streams_in_proportion_and_says_what_it_leaves_out(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(real, "MOST_HELD_CROPS", 30)
    image, big = encode(draw("word", size=8)), [str(number) for number in range(59)]
    pq.write_table(pa.table({"image": [image] * 60, "a": [*big, "Ω"], "b": ["x"] * 60}), tmp_path / "big.parquet")
    pq.write_table(pa.table({"image": [image] * 20, "text": ["small"] * 20}), tmp_path / "small.parquet")
    sources = [
        RealData(path=tmp_path / "big.parquet", text_column=2),
        RealData(path=tmp_path / "small.parquet", repeat=6),
    ]
    crops = RealCrops(sources, FITNESS)
    assert len(crops.held) == 20
    seen = Counter(sample.text for sample in itertools.islice(crops.endless(Rng(0)), 600))
    assert seen["small"] == pytest.approx(400, abs=40)
    assert {seen[text] for text in big} <= {2, 3, 4}
    assert "outside the alphabet" in caplog.text
    assert "big.parquet, row 60" in caplog.text

    monkeypatch.setattr(real, "_MOST_MISSES", 100)
    pq.write_table(pa.table({"image": [b"junk"] * 40, "text": ["x"] * 40}), tmp_path / "junk.parquet")
    with pytest.raises(RecipeError, match="the image can't be read"):
        next(RealCrops([RealData(path=tmp_path / "junk.parquet")], FITNESS).endless(Rng(0)))
