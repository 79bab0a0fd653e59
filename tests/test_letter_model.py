import math
import random
import shutil

import numpy as np
import pytest
from helpers import draw

from wildread import ModelError, Reader
from wildread.modelzoo.folder import LETTERS, LINES, SHIPPED, ModelFolder
from wildread.text.letter_model import LetterModel


@pytest.fixture(scope="module")
def shipped():
    return ModelFolder(SHIPPED / LINES).letter_model()


@pytest.mark.parametrize(
    ("right", "misread"),
    [
        ("Появившейся", "Появившсйся"), ("соображение", "соображепие"), ("Gemeinde", "Gemcinde"), ("který", "ktcrý"),
        ("wszystkich", "wszyslkich"), ("κυβέρνηση", "κυβέρυηση"), ("before,", "betore,"), ("modern", "rnodern"),
    ],
)  # fmt: skip
def test_a_word_of_any_language_beats_its_usual_misreading(shipped, right, misread):
    assert shipped.lm_score(right) > shipped.lm_score(misread) + 2
    assert shipped.fluency(right) > max(shipped.fluency(misread), -0.5)


def test_only_letters_count_and_in_any_case(shipped):
    assert shipped.lm_score("19.90 - (4)") == shipped.fluency("19.90") == shipped.fluency("") == 0
    assert shipped.lm_score('"МОСКВА",') == shipped.lm_score("москва")
    assert shipped.lm_score("well-known") == pytest.approx(shipped.lm_score("well") + shipped.lm_score("known"))


def test_the_chances_of_all_letters_after_a_seen_context_add_up_to_one():
    rng = random.Random(0)
    words = {"".join(rng.choices("abc", [5, 2, 1], k=rng.randint(1, 7))): 50 for _ in range(20_000)}
    model = LetterModel.of(words, 2**20)
    for context in ("^a", "^abc", "aaba"):
        assert sum(math.exp(model._log_prob(context + letter)) for letter in "abc$") == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("content", [b"", b"not an array", np.zeros((0, 2), np.uint8), np.zeros(4), np.array([{}])])
def test_a_file_that_is_no_letter_model_is_named(tmp_path, content):
    path = tmp_path / LETTERS
    path.write_bytes(content) if isinstance(content, bytes) else np.save(path, content)
    with pytest.raises(ModelError, match="not a letter model"):
        LetterModel.read(path)


def test_a_folder_that_has_lost_its_letter_model_says_so(tmp_path):
    shutil.copytree(SHIPPED / LINES, tmp_path / "own", ignore=shutil.ignore_patterns(LETTERS))
    with pytest.raises(ModelError, match=f"{LETTERS} is missing"):
        Reader(tmp_path / "own")


@pytest.mark.parametrize("text", ["Gemcinde", "betore", "Появившсйся", "XKQZ-7F"])
def test_what_is_plainly_written_is_not_corrected(reader, text):
    assert reader.read_crop(draw(text)).text == text


def test_only_the_prior_switch_turns_it_off():
    assert Reader(languages=["pl"]).cascade.lines.priors.letters
    assert Reader(prior=False).cascade.lines.priors == (None, None)
