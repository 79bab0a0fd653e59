import json
import random
import re
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import draw, run

from wildread import WildreadError
from wildread.evaluation.corruption import CORRUPTIONS, corrupt
from wildread.evaluation.details import Details
from wildread.evaluation.markup import check_target, write_page
from wildread.evaluation.page import write_report
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.run import Evaluation
from wildread.results import Reading
from wildread.sources.budget import PixelBudget

PICTURE = np.zeros((4, 4, 3), np.uint8)


def details_of(rows):
    details = Details(Protocol.EXACT)
    for label, text, confidence in rows:
        details.add(label, Reading(text, confidence, []), "here", lambda: PICTURE)
    return details


@pytest.mark.parametrize("seed", range(10))
def test_the_threshold_does_what_it_says_and_none_does_better(seed):
    rng = random.Random(seed)
    confidences = [round(rng.random() ** 0.2, rng.choice([2, 4])) for _ in range(300)] + [1.0]
    rows = [("a", "a" if rng.random() < confidence else "b", confidence) for confidence in confidences]
    found = details_of(rows).acceptance(95)

    def outcome(threshold):
        taken = [text == "a" for _, text, confidence in rows if confidence >= threshold]
        return 100 * len(taken) / len(rows), 100 * sum(taken) / len(taken)

    assert (found.share, found.precision) == pytest.approx(outcome(found.threshold))
    assert found.share == max(share for share, precision in map(outcome, confidences) if precision >= 95)
    assert found.at_least < found.precision


def test_details():
    details = details_of([("B0X", "BOX", 0.9), ("3.5", "35", 0.99), ("7", "7", 0.5), ("I", "II", 0.1)])
    assert details.confusions == {("0", "O"): 1, (".", ""): 1, ("", "I"): 1}
    assert [mistake.label for mistake in details.mistakes] == ["3.5", "B0X", "I"]
    assert details.by_length() == [("1", 2, 50), ("3", 2, 0)]
    assert details.acceptance(95) is None


@pytest.mark.parametrize("kind", CORRUPTIONS)
def test_each_corruption_rises_and_repeats(kind):
    down, along = np.mgrid[:40, :120]
    clean = np.dstack([6 * down, 128 + 40 * np.sin(along / 2), along]).astype(np.uint8)
    images = [corrupt(clean, kind, level, 3) for level in CORRUPTIONS[kind].levels]
    harm = [np.abs(image.astype(int) - clean).mean() for image in images]
    assert 0 < harm[0] < harm[1] < harm[2] < harm[3]
    assert np.array_equal(images[0], corrupt(clean, kind, CORRUPTIONS[kind].levels[0], 3))
    assert corrupt(clean[:1, :1], kind, CORRUPTIONS[kind].levels[3], 0).shape == (1, 1, 3)


def test_photos_are_scored_whole_or_cut_and_all_text_stays_text(tmp_path):
    draw("Open late").save(tmp_path / "<i>.png")
    (tmp_path / "gt_<i>.txt").write_text('0 0 80 40 "Open"\n90 0 160 40 "<script>"\n')
    (tmp_path / "gt_lost.txt").write_text('0 0 80 40 "Lost"\n')
    boxes = [[(left, 0), (left + 75, 0), (left + 75, 40), (left, 40)] for left in (0, 90)]
    found = [Reading("OPEN", 0.9, boxes[0]), Reading("<img src=x>", 0.5, boxes[1])]
    reader = SimpleNamespace(
        threads=2,
        budget=PixelBudget(),
        scene_reader=lambda: lambda pixels, name: SimpleNamespace(words=found, lines=found),
        crop_reader=lambda: lambda pixels, name: Reading("Open", 0.9, []),
    )
    report = Evaluation(reader).run([tmp_path], corrupt=True)
    figures = report.to_dict()["sets"][tmp_path.name]
    assert (figures["detection_f"], figures["end_to_end_f"], figures["word_recall"]) == pytest.approx((80, 40, 100 / 3))
    assert (report.mean, len(report.errors)) == (figures["word_f1"], 1)
    assert figures["accept_at"]["99"]["threshold"] == 0.9
    assert figures["corrupted"]["blur"]["accuracy"] == pytest.approx([100 / 3] * 4)
    assert Evaluation(reader).run([tmp_path], as_crops=True).mean == pytest.approx(100 / 3)

    write_report(tmp_path / "report.html", report, "<u>")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert not re.search("<script|<i>|<u>|<img src=x|http:|https:", page)
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}


def test_the_command_writes_a_report_and_never_over_a_label_file(tmp_path, reader):
    draw("HOTEL").save(tmp_path / "a.png")
    said = reader.read_crop(tmp_path / "a.png").text
    (labels := tmp_path / "labels.csv").write_text(f"file,first,second\na.png,x,{said}\na.png,x,MOTEL!\n", "utf-8")
    result = run("eval", labels, "--text-column", "second", "--corrupt", "--json", "--report", tmp_path / "r.html")
    assert json.loads(result.stdout)["sets"]["labels"]["corrupted"]["clean"] == 50
    assert (tmp_path / "r.html").read_text("utf-8").count("<figure>") == 1
    assert "ends in .html" in run("eval", labels, "--report", labels).stderr


def test_a_page_replaces_only_an_earlier_one(tmp_path):
    write_page(page := tmp_path / "index.html", "Report", [])
    check_target(page)
    page.write_text("<!doctype html><h1>My shop</h1>")
    with pytest.raises(WildreadError, match="choose another name"):
        check_target(page)
