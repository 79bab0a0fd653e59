import math
import random

import pytest

from wildread.data.photos import LabelledWord
from wildread.evaluation.lines import LineScore, judge_lines
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.results import Reading


def box(left, right, top=0, bottom=10):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def scored(words, found):
    score = SceneScore()
    score.add(words, found)
    return score


def test_each_measure_asks_its_own_question():
    words = [LabelledWord(box(0, 30), "Open"), LabelledWord(box(40, 70), "late"), LabelledWord(box(80, 110), "now")]
    score = scored(words, [(box(0, 30), "OPEN!"), (box(40, 70), "lane"), (box(200, 230), "now"), (box(300, 330), "x")])
    assert (score.detection_f, score.end_to_end_f, score.word_f1) == pytest.approx((400 / 7, 200 / 7, 400 / 7))
    assert (score.word_precision, score.word_recall) == pytest.approx((50, 200 / 3))


def test_a_line_that_crosses_an_illegible_word_loses_only_that_word():
    words = [LabelledWord(box(0, 30), "big"), LabelledWord(box(40, 70), "", True), LabelledWord(box(80, 110), "day")]
    assert scored(words, [(box(0, 110), "big xyz day")]).word_f1 == 100


def test_a_line_counts_by_its_words_and_a_bag_counts_repeats():
    words = [LabelledWord(box(0, 30), "ha"), LabelledWord(box(40, 70), "ha"), LabelledWord(box(80, 90), "&")]
    score = scored(words, [(box(0, 90), "ha ha ha &")])
    assert (score.detection_f, score.word_precision, score.word_recall) == pytest.approx((0, 200 / 3, 100))


@pytest.mark.parametrize(("right", "f"), [(14, 0), (16, 100), (59, 100), (61, 0)])
def test_an_outline_must_overlap_by_half(right, f):
    assert scored([LabelledWord(box(0, 30), "a")], [(box(0, right), "a")]).detection_f == f


def test_a_word_is_matched_once_and_by_its_best_detection():
    score = scored([LabelledWord(box(0, 30), "a")], [(box(0, 20), "b"), (box(0, 29), "a")])
    assert (score.detection_f, score.end_to_end_f) == pytest.approx((200 / 3, 200 / 3))


def test_ignored_regions_are_neither_hits_nor_misses():
    words = [
        LabelledWord(box(0, 30), "a"),
        LabelledWord(box(50, 90), "###", True),
        LabelledWord(box(100, 130), "###", True),
    ]
    score = scored(words, [(box(0, 30), "a"), (box(55, 95), "blur")])
    assert (score.detection_f, score.end_to_end_f, score.word_f1) == (100, 100, 100)


@pytest.mark.parametrize("seed", range(20))
def test_any_outlines_give_figures_in_order(seed):
    rng = random.Random(seed)

    def outline():
        return [(rng.randint(0, 6), rng.randint(0, 6)) for _ in range(rng.randint(1, 7))]

    words = [LabelledWord(outline(), rng.choice("ab"), rng.random() < 0.2) for _ in range(seed % 5)]
    score = scored(words, [(word.polygon, "a") for word in words] + [(outline(), "b")] * (seed % 2))
    assert 0 <= score.end_to_end_f <= score.detection_f <= 100
    assert judge_lines(words, [(outline(), "c")]) in ([False], [None])


def test_another_script_is_not_right_whatever_it_says():
    words = [LabelledWord(box(0, 30), "АПТЕКА")]
    wrong, right = (scored(words, [(box(0, 30), text)]) for text in ("ЖЖЖ", "Аптека"))
    assert (wrong.end_to_end_f, wrong.word_f1, right.end_to_end_f, right.word_f1) == (0, 0, 100, 100)


def test_exact_words_keep_case_and_punctuation_but_not_typography():
    words = [LabelledWord(box(0, 30), text) for text in ("“so”", "—", "so", "end.")]
    assert scored(words, [(box(0, 30), '"so" - SO end')]).exact_word_f1 == 50


def test_phrases_are_found_spaces_and_case_aside():
    words = [LabelledWord(box(0, 30), text) for text in ("TotalDue", "9.20")]
    assert scored(words, [(box(0, 30), "TOTAL"), (box(40, 70), "due 920")]).phrases_found == 50


ROW = [
    LabelledWord(box(0, 6), "I"), LabelledWord(box(11, 40), "said"), LabelledWord(box(45, 70), "“no”"),
    LabelledWord(box(200, 230), "far"), LabelledWord(box(0, 70, 11, 21), "below"),
    LabelledWord(box(0, 30, 40, 50), "", True), LabelledWord(box(35, 70, 40, 50), "blur"),
]  # fmt: skip


@pytest.mark.parametrize("degrees", [0, 20, 90, 180, 250])
@pytest.mark.parametrize(
    ("lines", "judged"),
    [
        ([(box(0, 70), 'I said "no"')], [True]),
        ([(box(0, 70, 3, 7), 'I said "no"')], [True]),
        ([(box(0, 70), 'I "no"')], [False]),
        ([(box(0, 70), 'said I "no"')], [False]),
        ([(box(0, 70), 'I SAID "no"')], [False]),
        ([(box(11, 70), 'said "no"')], [False]),
        ([(box(0, 40), "I said")], [False]),
        ([(box(0, 40), "I said"), (box(45, 70), '"no"')], [True, True]),
        ([(box(200, 230), "far"), (box(205, 230), "far")], [True, False]),
        ([(box(300, 330), "ghost")], [False]),
        ([(box(0, 70, 40, 50), "x blur")], [None]),
        ([(box(35, 70, 40, 50), "blur")], [True]),
    ],
)
def test_a_line_is_right_only_with_all_its_words_in_order(degrees, lines, judged):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    def turned(polygon):
        return [(x * cos - y * sin, x * sin + y * cos) for x, y in polygon]

    words = [word._replace(polygon=turned(word.polygon)) for word in reversed(ROW)]
    assert judge_lines(words, [(turned(polygon), text) for polygon, text in lines]) == judged


def test_lines_against_labels_without_spaces():
    words, lines = [LabelledWord(box(0, 70), "TotalDue")], [(box(0, 70), "Total Due")]
    assert (judge_lines(words, lines), judge_lines(words, lines, Protocol.P94)) == ([False], [True])


def test_the_calibration_of_lines():
    score = LineScore()
    assert score.to_dict()["sure_right"] is None
    lines = [("far", 0.9, box(200, 230)), ("I said", 0.98, box(0, 40)), ("blur", 0.99, box(0, 70, 40, 50))]
    score.add(ROW, [Reading(*line) for line in lines])
    score.add([], [Reading("ghost", 0.2, box(0, 30))])
    expected = {"count": 3, "right": 100 / 3, "sure": 200 / 3, "sure_right": 50, "calibration_error": 36}
    assert score.to_dict() == pytest.approx(expected)
