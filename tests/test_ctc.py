import itertools
import random
from collections import Counter

import numpy as np
import pytest

from wildread.text.alphabet import Alphabet
from wildread.text.case import CaseFolder
from wildread.text.constraints import constrain
from wildread.text.ctc import align, beam_search, best_path, log_likelihoods
from wildread.text.prior import WordPrior
from wildread.text.word_table import WordTable

ALPHABET = Alphabet("abc")


def random_frames(seed, count=5):
    return np.random.default_rng(seed).dirichlet(np.full(4, 0.6), count)


def every_text(frames):
    """Each text's probability, by adding up all paths."""
    totals = Counter()
    for path in itertools.product(range(4), repeat=len(frames)):
        text = ALPHABET.decode(number for number, _ in itertools.groupby(path) if number)
        totals[text] += frames[range(len(frames)), path].prod()
    return totals


@pytest.mark.parametrize("seed", range(12))
def test_scores_and_search_equal_brute_force(seed):
    frames = random_frames(seed)
    totals = every_text(frames)
    scores = log_likelihoods(frames, [ALPHABET.encode(text) for text in totals])
    assert np.exp(scores) == pytest.approx(list(totals.values()))
    best = [text for text, _ in totals.most_common()]
    assert beam_search(frames, ALPHABET, 1000, 1e-12)[:8] == best[:8]
    pattern = constrain(ALPHABET, None, "a+b?", None)
    assert beam_search(frames, ALPHABET, 1000, 1e-12, pattern)[:3] == [t for t in best if pattern.render(t)][:3]
    words = WordPrior(WordTable.of({"cab": 3, "abba": 2, "baa": 1}))
    on_list = {word[:n] for word in ("cab", "abba", "baa") for n in range(5)}
    favoured = sorted(best, key=lambda text: -totals[text] * (1 if text in on_list else words.weights.off_list))
    assert beam_search(frames, ALPHABET, 1000, 1e-12, words)[:8] == favoured[:8]


def test_a_long_line_does_not_underflow():
    frames = np.tile([[0.05, 0.6, 0.3, 0.05], [0.6, 0.05, 0.3, 0.05]], (200, 1))
    assert 400 * np.log(0.6) < log_likelihoods(frames, [[1] * 200])[0] < -50
    assert len(beam_search(np.tile(frames, (8, 1)), ALPHABET, 3, 1e-3)[0]) > 1000


def test_a_text_that_cannot_fit_scores_far_below_any_that_can():
    fits, too_long = log_likelihoods(random_frames(0, 3), [[1, 2, 3], [1, 1, 1]])
    assert too_long < -600 < fits


@pytest.mark.parametrize("seed", range(20))
def test_alignment_is_in_order_and_leaves_a_blank_between_twins(seed):
    frames, classes = random_frames(seed, 12), np.random.default_rng(seed).integers(1, 4, 5).tolist()
    peaks, _ = align(frames, [classes, [1]])
    assert peaks[0] >= 0
    for (one, a), (other, b) in itertools.pairwise(zip(classes, peaks, strict=True)):
        assert b - a >= 1 + (one == other)


def test_alignment_finds_a_runner_up_at_its_frame():
    frames = np.array([[0.9, 0.1, 0, 0], [0.1, 0.9, 0, 0], [1, 0, 0, 0], [0, 0, 0.6, 0.4], [1, 0, 0, 0]])
    assert best_path(frames) == ([1, 2], [1, 3])
    assert align(frames, [[1, 3], [], [1, 1, 1, 1]]) == [[1, 3], [], [0, 1, 3, 4]]


@pytest.mark.parametrize(
    ("folded", "odds", "cased"),
    [
        ("shop", [5, 5, -1, 5], "SHOP"),
        ("shop", [5, -5, 1, -5], "Shop"),
        ("iphone", [-6, 6, -6, -6, -6, -6], "iPhone"),
        ("été 4x4", [4, -4, -4, 0, 0, -3, 0], "Été 4x4"),
    ],
)
def test_case_follows_the_word_unless_a_letter_is_plain(folded, odds, cased):
    assert CaseFolder(Alphabet()).restore(folded, odds) == cased


@pytest.mark.parametrize("size", [0, 1, 500])
def test_the_word_table_answers_as_a_dict_would(tmp_path, size):
    rng, texts = random.Random(size), ["".join(t) for n in range(1, 6) for t in itertools.product("abé'", repeat=n)]
    frequencies = {word: rng.randint(10, 70) / 10 for word in rng.sample(texts, size)}
    WordTable.of(frequencies).write(tmp_path / "words")
    table = WordTable.read(tmp_path / "words")
    for text in texts:
        assert table.zipf(text) == frequencies.get(text, 0)
        assert table.has_prefix(text) == any(word.startswith(text) for word in frequencies)


def test_the_prior_gains_nothing_by_splitting_a_word():
    prior = WordPrior(WordTable.of({"car": 5.4, "park": 5.2, "carpark": 3.0}))
    assert prior.lm_score("park!") == prior.lm_score("park") > prior.lm_score("carpark") > prior.lm_score("pork") == 0
    assert prior.lm_score("car park") < 1.5 * prior.lm_score("car")
