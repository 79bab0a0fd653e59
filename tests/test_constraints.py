import random
import re

import pytest

from wildread import ConstraintError
from wildread.text.alphabet import Alphabet
from wildread.text.constraints import constrain

ALPHABET = Alphabet()


def compiled(allow=None, pattern=None, lexicon=None):
    return constrain(ALPHABET, allow, pattern, lexicon)


def random_pattern(rng, depth=2):
    atoms = ["a", "B", "1", r"\.", r"\d", r"\w", r"\W", r"\D", "[a-c]", "[^a1]", r"[\d.]", r"[^\W\d]", ".", "é", r"\$"]
    parts = [
        (f"({random_pattern(rng, depth - 1)})" if depth and rng.random() < 0.25 else rng.choice(atoms))
        + rng.choice(["", "", "", "?", "*", "+", "{2}", "{1,2}", "+?"])
        for _ in range(rng.randint(1, 2))
    ]
    return "".join(parts) + (f"|{random_pattern(rng, 0)}" if rng.random() < 0.2 else "")


@pytest.mark.parametrize("seed", range(40))
def test_a_pattern_matches_just_what_re_matches(seed):
    rng = random.Random(seed)
    pattern = rng.choice(["", "(?i)"]) + rng.choice(["{}", "^(?:{})$"]).format(random_pattern(rng))
    constraint = compiled(pattern=pattern)
    for _ in range(150):
        text, state = "".join(rng.choices("aAbB1.é$", k=rng.randint(1, 4))), constraint.start
        for character in text:
            state, _ = constraint.step(state, character)
        matches = bool(re.fullmatch(pattern, text))
        assert (constraint.render(text) == text) == matches == constraint.accepts(state)


@pytest.mark.parametrize(
    ("settings", "shown", "answer"),
    [
        ({"pattern": r"[A-Z]{2}\d{4}"}, "AB-1234", "AB1234"),
        ({"pattern": r"[A-Z]{2} ?\d{4}"}, "AB 12 34", "AB 1234"),
        ({"pattern": r"\d\d-[A-Z]|\d{4}"}, "12-34", "1234"),
        ({"pattern": re.compile("[a-z]+", re.I)}, "Exit", "Exit"),
        ({"pattern": r"^A$|^B$"}, "B", "B"),
        ({"allow": "0123456789"}, "12 345", "12345"),
        ({"allow": "0123456789"}, "17.05", None),
        ({"allow": "0123456789"}, "-17", None),
        ({"allow": "0123456789"}, " -17", None),
        ({"allow": "0123456789$"}, "$-17", None),
        ({"pattern": r"Total \d+"}, "Total -17", None),
        ({"pattern": r"AB\d+"}, "AB - 17", "AB17"),
        ({"lexicon": ["$5"]}, "$-5", None),
        ({"lexicon": ["NO\xa0PARKING"]}, "no parking", "NO\xa0PARKING"),
        ({"allow": "-0123456789"}, "-17", "-17"),
        ({"allow": "12", "pattern": r"\d+"}, "123", None),
        ({"lexicon": ["New York", "McDonald's"]}, "NEWYORK", "New York"),
        ({"lexicon": ["A1", "A-1"]}, "a-1", "A-1"),
        ({"lexicon": ["17"]}, "-17", None),
        ({"lexicon": ["Cafe\u0301"]}, "CAFÉ", "Cafe\u0301"),
        ({"lexicon": ["12", "ab"], "allow": "0123456789"}, "ab", None),
    ],
)
def test_rendering(settings, shown, answer):
    assert compiled(**settings).render(shown) == answer


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pattern": "[A-Z"}, "can't be compiled: unterminated"),
        ({"pattern": r"(a)\1"}, r"\\1 isn't supported"),
        ({"pattern": r"(?!00)\d+"}, "isn't supported"),
        ({"pattern": re.compile(r"\d  \d", re.VERBOSE)}, "verbose"),
        ({"pattern": r"a\bb"}, r"\\b isn't supported"),
        ({"pattern": r"Ж\d"}, "outside the model's alphabet"),
        ({"pattern": r"[AЖ]\d"}, "outside the model's alphabet"),
        ({"pattern": r"\d+", "allow": "abc"}, "matches no text"),
        ({"allow": "12Ж"}, "outside the model's alphabet: 'Ж'"),
        ({"allow": ""}, "empty"),
        ({"lexicon": ["ok", "Łódź"]}, "outside the model's alphabet.*Łódź"),
        ({"lexicon": []}, "no entries"),
        ({"lexicon": "EXIT"}, "list of entries"),
        ({"lexicon": [7]}, "strings"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ConstraintError, match=message):
        compiled(**settings)


@pytest.mark.parametrize("pattern", [".*a.{30}", "a{999999999}", "((a{99}){99}){99}", "(){999999999}", "(.?){4000}"])
def test_a_pattern_of_too_many_states_is_refused(pattern):
    with pytest.raises(ConstraintError, match="too complex"):
        compiled(pattern=pattern)


def test_a_long_pattern_is_within_the_limit():
    codes = [f"{number * 7919:08}" for number in range(600)]
    assert compiled(pattern="|".join(codes)).render(codes[77]) == codes[77]
    assert compiled(pattern=r".{0,900}\d").render("a" * 900 + "1")
