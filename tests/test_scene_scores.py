import random

import pytest

from wildread.data.photos import Word
from wildread.evaluation.scenes import SceneScore


def box(left, right, top=0, bottom=10):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def scored(words, found):
    score = SceneScore()
    score.add(words, found)
    return score


def test_each_measure_asks_its_own_question():
    words = [Word(box(0, 30), "Open"), Word(box(40, 70), "late"), Word(box(80, 110), "now")]
    score = scored(words, [(box(0, 30), "OPEN!"), (box(40, 70), "lane"), (box(200, 230), "now"), (box(300, 330), "x")])
    assert (score.detection_f, score.end_to_end_f, score.word_f1) == pytest.approx((400 / 7, 200 / 7, 400 / 7))
    assert (score.word_precision, score.word_recall) == pytest.approx((50, 200 / 3))


def test_a_line_that_crosses_an_illegible_word_loses_only_that_word():
    words = [Word(box(0, 30), "big"), Word(box(40, 70), "", True), Word(box(80, 110), "day")]
    assert scored(words, [(box(0, 110), "big xyz day")]).word_f1 == 100


def test_a_line_counts_by_its_words_and_a_bag_counts_repeats():
    words = [Word(box(0, 30), "ha"), Word(box(40, 70), "ha"), Word(box(80, 90), "&")]
    score = scored(words, [(box(0, 90), "ha ha ha &")])
    assert (score.detection_f, score.word_precision, score.word_recall) == pytest.approx((0, 200 / 3, 100))


@pytest.mark.parametrize(("right", "f"), [(14, 0), (16, 100), (59, 100), (61, 0)])
def test_an_outline_must_overlap_by_half(right, f):
    assert scored([Word(box(0, 30), "a")], [(box(0, right), "a")]).detection_f == f


def test_a_word_is_matched_once_and_by_its_best_find():
    score = scored([Word(box(0, 30), "a")], [(box(0, 20), "b"), (box(0, 29), "a")])
    assert (score.detection_f, score.end_to_end_f) == pytest.approx((200 / 3, 200 / 3))


def test_ignored_regions_are_neither_hits_nor_misses():
    words = [Word(box(0, 30), "a"), Word(box(50, 90), "###", True), Word(box(100, 130), "###", True)]
    score = scored(words, [(box(0, 30), "a"), (box(55, 95), "blur")])
    assert (score.detection_f, score.end_to_end_f, score.word_f1) == (100, 100, 100)


@pytest.mark.parametrize("seed", range(20))
def test_any_outlines_give_figures_in_order(seed):
    dice = random.Random(seed)

    def outline():
        return [(dice.randint(0, 6), dice.randint(0, 6)) for _ in range(dice.randint(1, 7))]

    words = [Word(outline(), dice.choice("ab"), dice.random() < 0.2) for _ in range(seed % 5)]
    score = scored(words, [(word.polygon, "a") for word in words] + [(outline(), "b")] * (seed % 2))
    assert 0 <= score.end_to_end_f <= score.detection_f <= 100
