"""Latin, Greek and Cyrillic letters that look the same share a class, and their context chooses the script."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

LATIN, GREEK, CYRILLIC = SCRIPTS = "LATIN", "GREEK", "CYRILLIC"
_TWINS = {
    LATIN: {"ĸ": "к"},
    CYRILLIC: dict(zip("АВЕКМНОРСТХаеорсухЁёЀѐІіЇїЈјЅѕ", "ABEKMHOPCTXaeopcyxËëÈèIiÏïJjSs", strict=True)),
    GREEK: dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧΪΫοόνμΓΠΦκ", "ABEZHIKMNOPTYXÏŸoóvµГПФк", strict=True)),
}
"""For each script, its letters that have no class of their own, and the class of each."""
CLASS_OF = {letter: shared for twins in _TWINS.values() for letter, shared in twins.items()}
_TO_CLASSES = str.maketrans(CLASS_OF)
_FROM_CLASSES = {script: {ord(shared): letter for letter, shared in twins.items()} for script, twins in _TWINS.items()}
_FROM_CLASSES[LATIN] = {}  # kra left Greenlandic in 1973
_WEIGHT = {LATIN: 1, GREEK: 3, CYRILLIC: 3}
"""Greek and Russian lines often hold a Latin name, but seldom the other way round."""
_HEAD_START = 6
"""Latin's, in letters, so that one misread word can't change a page's script."""
LETTERS = re.compile(r"[^\W\d_½¼¾⁰¹²³⁴-⁹ªº]+")


def to_classes(text: str) -> str:
    return text.translate(_TO_CLASSES)


def script_of(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


@cache
def lookalikes(character: str) -> str:
    """It, and then the other letters of its class."""
    shared = to_classes(character)
    return "".join(dict.fromkeys([character, shared, *(twin for twin in CLASS_OF if CLASS_OF[twin] == shared)]))


@cache
def scripts_of(shared: str) -> frozenset[str]:
    """The scripts that a class may be written in. A digit or a mark suits them all."""
    own = LATIN if shared == "µ" else script_of(shared)
    if own not in SCRIPTS:
        return frozenset(SCRIPTS)
    return frozenset([own, *(script for script in (GREEK, CYRILLIC) if ord(shared) in _FROM_CLASSES[script])])


def possible_scripts(letters: str) -> frozenset[str]:
    """Empty where the letters are of several scripts."""
    return frozenset(SCRIPTS).intersection(*map(scripts_of, letters))


def script_votes(texts: Iterable[str]) -> Counter[str]:
    """For each script, the letters of the words that can be in no other."""
    votes: Counter[str] = Counter()
    for letters in LETTERS.findall(to_classes(" ".join(texts))):
        if len(possible := possible_scripts(letters)) == 1:
            votes[min(possible)] += len(letters)
    return votes


def restore_scripts(
    words: Sequence[str], page: Counter[str] | None = None, allowed: Collection[str] = SCRIPTS
) -> list[str]:
    """The words of one line, in their own scripts.

    A word that could be in several takes its line's script, then its page's. With no sign of another, it is Latin.
    """
    page = page or Counter()
    if LATIN in allowed and page.keys() <= {LATIN} and all(map(str.isascii, words)):
        return list(words)
    line = script_votes(words)

    def restore(letters: re.Match[str]) -> str:
        suits = Counter(script for shared in letters[0] for script in scripts_of(shared))
        script = max(
            SCRIPTS, key=lambda s: (s in allowed, suits[s], line[s] * _WEIGHT[s], page[s] + _HEAD_START * (s == LATIN))
        )
        return letters[0].translate(_FROM_CLASSES[script])

    return [LETTERS.sub(restore, word) for word in words]
