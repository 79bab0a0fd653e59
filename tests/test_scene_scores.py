import random

import pytest

from wildread.data.photos import LabelledWord
from wildread.evaluation.scenes import SceneScore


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


def test_a_word_is_matched_once_and_by_its_best_find():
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
