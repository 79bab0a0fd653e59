"""`allow`, `pattern` and `lexicon`: which texts a caller will take.

A search spells what the image shows. A constraint then renders that as the caller wants it, less
the spaces and dashes that it has no place for.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from wildread.errors import ConstraintError
from wildread.text.alphabet import Alphabet
from wildread.text.lexicon import plain_entries
from wildread.text.normalise import plain_punctuation
from wildread.text.pattern import Automaton, allowing, compile_pattern
from wildread.text.scripts import CLASS_OF, lookalikes, to_classes

_NEAREST_ENTRIES = 24
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "x": re.VERBOSE}
_UNBEGUN = -1  # among a search's states until it has read more than spaces


_SKIPPABLE = re.compile(r"\s|(?<=\w)-|(?<=\S\s)-(?=\s)")
"""Spaces, and dashes that join or part two things. Any other dash may be a minus."""
_AS_LATIN = str.maketrans(
    {letter.lower(): to_classes(letter).lower() for letter in CLASS_OF if letter.isupper()} | {"у": "y", "µ": "m"}
)
"""For a lexicon, in which a word in look-alike capitals is the same word in every script."""


class Pattern:
    """Guides a search through an automaton."""

    least = 1e-3

    def __init__(self, automaton: Automaton) -> None:
        self._moves, self._finals = automaton
        self.start = frozenset([0, _UNBEGUN])
        self._steps: dict[tuple[frozenset[int], str], tuple[frozenset[int], float]] = {}

    def step(self, places: frozenset[int], character: str) -> tuple[frozenset[int], float]:
        """It may skip any dash but a first one. `render` has the last word."""
        if (places, character) not in self._steps:
            rows = (self._moves[place] for place in places - {_UNBEGUN})
            after = {row[letter] for row in rows for letter in lookalikes(character) if letter in row}
            if character == " " or (character == "-" and _UNBEGUN not in places):
                after |= places
            self._steps[places, character] = frozenset(after), float(bool(after))
        return self._steps[places, character]

    def accepts(self, places: frozenset[int]) -> bool:
        return not self._finals.isdisjoint(places)

    def render(self, shown: str) -> str | None:
        """`shown` with as little skipped as will make it match, or None. A letter may become its look-alike."""
        texts = {0: ""}
        for position, character in enumerate(shown):
            after = dict(texts) if _SKIPPABLE.match(shown, position) else {}
            for place, text in texts.items():
                letter = next((each for each in lookalikes(character) if each in self._moves[place]), character)
                following = self._moves[place].get(letter)
                if following is not None and len(text) >= len(after.get(following, "")):
                    after[following] = text + letter
            texts = after
        return max((text for place, text in texts.items() if place in self._finals), key=len, default=None)


def _key(text: str) -> str:
    text = text if text.isalnum() else _SKIPPABLE.sub("", plain_punctuation(text))
    return text.lower() if text.isascii() else text.lower().translate(_AS_LATIN)


class Lexicon:
    """Matches case, spaces, inner dashes and curly quotes aside, and renders the caller's own spelling."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries: dict[str, list[str]] = defaultdict(list)
        for entry in entries:
            self._entries[_key(unicodedata.normalize("NFC", entry))].append(entry)
        self._keys = list(self._entries)

    def near(self, guesses: Sequence[str]) -> list[str]:
        """The entries most like any of `guesses`, both as they are written and closed up."""
        from rapidfuzz import process
        from rapidfuzz.distance import Indel

        keys = [
            key
            for guess in dict.fromkeys(map(_key, guesses))
            for key, _, _ in process.extract(guess, self._keys, scorer=Indel.distance, limit=_NEAREST_ENTRIES)
        ]
        entries = [entry for key in keys for entry in self._entries[key]]
        return list(dict.fromkeys([*keys, *entries, *(plain_punctuation(entry).lower() for entry in entries)]))

    def render(self, shown: str) -> str | None:
        """Of entries that match alike, the one written most like `shown`."""
        from rapidfuzz.distance import Indel

        return min(
            self._entries.get(_key(shown), ()),
            key=lambda entry: (Indel.distance(entry.lower(), shown.lower()), Indel.distance(entry, shown)),
            default=None,
        )


Constraint = Pattern | Lexicon


def constrain(
    alphabet: Alphabet,
    allow: str | None,
    pattern: str | re.Pattern[str] | None,
    lexicon: Iterable[str] | None,
) -> Constraint | None:
    """All that are given must hold. The last few are kept compiled, for calls that repeat them."""
    if allow is None and pattern is None and lexicon is None:
        return None
    if isinstance(lexicon, str):
        raise ConstraintError("lexicon is a list of entries, not one string")
    if isinstance(pattern, re.Pattern):
        pattern = "".join(f"(?{name})" for name, flag in _FLAGS.items() if pattern.flags & flag) + pattern.pattern
    allow = None if allow is None else "".join(allow)
    return _compile(alphabet.readable, allow, pattern, None if lexicon is None else tuple(lexicon))


def _as_read(text: str, alphabet: Alphabet) -> str:
    """With the ASCII quotes and dashes that a model writes for those which it lacks."""
    return "".join(c if c in alphabet.index else plain_punctuation(c) for c in unicodedata.normalize("NFC", text))


@lru_cache(8)
def _compile(characters: str, allow: str | None, pattern: str | None, lexicon: tuple[str, ...] | None) -> Constraint:
    alphabet = Alphabet(characters)
    if allow is not None:
        allow = _as_read(allow, alphabet)
        if not allow:
            raise ConstraintError("allow is empty, so nothing could be read")
        if missing := alphabet.missing(allow.replace(" ", "")):
            raise ConstraintError(f"allow has characters outside the model's alphabet: {missing!r}")
    usable = characters if allow is None else "".join(c for c in characters if c in allow)
    automaton = allowing(usable) if pattern is None else compile_pattern(pattern, alphabet, usable)
    if lexicon is None:
        return Pattern(automaton)

    if odd := [entry for entry in lexicon if not isinstance(entry, str)]:
        raise ConstraintError(f"lexicon entries are strings, not {odd[0]!r}")
    entries = plain_entries(lexicon)
    used = "".join(set(unicodedata.normalize("NFC", " ".join(entries))))
    if missing := alphabet.missing(alphabet.spell(_as_read(used, alphabet))):
        entry = next((e for e in entries if missing[0] in unicodedata.normalize("NFC", e)), missing)
        raise ConstraintError(f"lexicon has characters outside the model's alphabet: {missing[:20]!r}, as in {entry!r}")
    if allow is not None or pattern is not None:
        matcher = Pattern(automaton)
        entries = [entry for entry in entries if matcher.render(text := _as_read(entry, alphabet)) == text]
    if not entries:
        raise ConstraintError("lexicon has no entries" + (" that fit allow and pattern" if any(lexicon) else ""))
    return Lexicon(entries)
