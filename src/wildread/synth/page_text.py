"""What synthetic pages say: prose, code, receipts, tables, forms and lists."""

import itertools
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from wildread.data.rng import Rng
from wildread.errors import WildreadError
from wildread.synth import foreign
from wildread.synth.text_sampler import LANGUAGE_SHARES, TextSampler, frequent_words
from wildread.text.alphabet import EUROPEAN_CHARACTERS
from wildread.text.languages import LETTERS

GAP, LEADER = "\t", "\v"
"""Between the cells of a row: blank space, or a row of dots or a rule."""
SMUDGE = "\a"
"""Starts a word that is to be blotted out."""

_DRAWN = frozenset(EUROPEAN_CHARACTERS + foreign.TYPOGRAPHY)
_BULLETS = "• • • - - – * · > → 1. 2. 3. a) (b) iv. I. II. §"
_SHORT_WORDS = "I I I I I I'm I'll I've I'd a A A so So SO is It it If if In l O o x X vs. of we us &"
_DRESSINGS = (
    "(#) (# #) \"#\" '#' ‘#’ “# #,” #.” [#] #* #- #¹ #² #³ #¹² #.⁴ #⁴ #,⁵ #⁶⁷ #⁸ #⁹⁰ #® #™ #... ¿#? ¡#! «#» _#_ #/#"
)
_NAMES = "#_# __#__ __#__ __#__.# #.__#__ __#__() __# #__# _#_ #://# _# #.#() #(#) --# #[9] '#' ./# #,"
_OPERATORS = "= = == != += -> => <= >= < > | || && + - * / % ** // << >> :: := ? : ; { } } ( ) [ ] \\ # $ ~ ^ ` ..."


@cache
def _corpus(folder: Path) -> dict[str, list[str]]:
    if not (texts := {path.stem: path.read_text("utf-8").splitlines() for path in sorted(folder.glob("*.txt"))}):
        raise WildreadError(f"{folder}: no .txt files here; scripts/install-texts.py gathers some")
    return texts


class PageText:
    """Each kind of page is an endless stream of rows of about `length` characters, in one language.

    `texts` is a folder with a file of paragraphs for each language, such as `pl.txt`, and `code.txt`. For any that it
    lacks, words come at random.
    """

    def __init__(self, rng: Rng, texts: Path | None = None) -> None:
        self.rng, self.sampler = rng, TextSampler(rng, european=True)
        self.corpus = _corpus(texts) if texts else {}
        self.language = "en"

    def choose_language(self) -> None:
        self.language = (
            "en" if self.rng.chance(0.47) else self.rng.choices(*zip(*LANGUAGE_SHARES.items(), strict=True))[0]
        )

    def sentence(self) -> str:
        rng, paragraphs = self.rng, self.corpus.get(self.language)
        if paragraphs and (rng.chance(0.7) or not frequent_words(self.language)):
            return rng.choice(paragraphs)[:300]
        words, cumulative = frequent_words(self.language) or frequent_words("en") or ([], [])
        chosen = rng.choices(words, cum_weights=cumulative, k=rng.randint(3, 12))
        text = " ".join((w.title() if rng.chance(0.12) else w) + rng.choice(",,,,;:") * rng.chance(0.1) for w in chosen)
        return text[0].upper() + text[1:].rstrip(",;:") + rng.choice("......?!:…")

    def _words(self) -> Iterator[str]:
        rng, sampler, curly = self.rng, self.sampler, self.rng.chance(0.5)
        extras: list[Callable[[], str]] = [sampler.token, sampler.amount, self._short, self._odd]
        while True:
            text = self.sentence()
            if curly:
                text = re.sub(r'"(\S[^"]*)"', rng.choice([r"“\1”", r"“\1”", r"„\1“", r"«\1»"]), text)
                text = re.sub(r" --? ", rng.choice([" – ", " — ", "—"]), text.replace("'", "’"))
            for word in text.split():
                if rng.chance(0.1):
                    extra = rng.choices(extras, [4, 3, 3, 4])[0]()
                    if rng.chance(0.12):  # a list, where a comma between digits is followed by a space
                        extra = f"{sampler.number()}{rng.choice(',,,.;:')} {sampler.amount()}"
                    yield from extra.split()
                if _DRAWN.issuperset(word) and len(word) < 28:
                    yield self._dressed(word) if rng.chance(0.04) else word

    def _short(self) -> str:
        return self.rng.choice((_SHORT_WORDS if self.language == "en" else "- – — a A / & 1").split())

    def _odd(self) -> str:
        rng, kind = self.rng, self.rng.random()
        if rng.chance(0.5):  # a name in any language, or letters that give each its turn
            letters = LETTERS[rng.choices(*zip(*LANGUAGE_SHARES.items(), strict=True))[0]]
            rare = [letter for letter in letters if not letter.isascii() and letter.isupper()]
            jumble = "".join(rng.choices(rare, k=rng.randint(2, 6)))
            return rng.choice(
                [jumble, self.sampler.european_word()] if len(rare) > 20 else [self.sampler.european_word()]
            )
        if kind < 0.33:
            return SMUDGE + rng.choice([self.sampler.word, self.sampler.word, self._short])().ljust(3, "o")
        if kind < 0.53:
            return foreign.word(rng)
        return self.sampler.with_unknown_glyph() if kind < 0.83 else rng.choice(EUROPEAN_CHARACTERS[1:])

    def _dressed(self, word: str) -> str:
        return self.rng.choice(_DRESSINGS.split()).replace("#", word)

    def _label(self, most: int = 3) -> str:
        words = [word.strip(".,;:") or "-" for word in itertools.islice(self._words(), self.rng.randint(1, most))]
        cases: list[Callable[[str], str]] = [str.upper, str.upper, str.title, str.capitalize, str]
        return self.rng.choice(cases)(" ".join(words))

    def _count(self) -> str:
        return str(int(self.rng.log_uniform(0.7, 25)))

    def _price(self) -> str:
        """A sign may stand apart."""
        return self.rng.choice(["- ", "- ", "– ", "+ ", "$ ", "= ", "* "]) * self.rng.chance(0.2) + self.sampler.price()

    def _value(self) -> str:
        sampler = self.sampler
        kinds: list[Callable[[], str]] = [
            sampler.price,
            sampler.amount,
            sampler.number,
            sampler.date,
            sampler.code,
            sampler.lone,
            self._label,
        ]
        return self.rng.choices(kinds, [5, 4, 3, 2, 2, 3, 3])[0]()

    def prose(self, length: int) -> Iterator[str]:
        rng, words, case = (
            self.rng,
            self._words(),
            str.upper if self.rng.chance(0.1 if self.language == "en" else 0.2) else str,
        )
        while True:
            row, wanted = (
                [rng.choice(_BULLETS.split())] * rng.chance(0.08),
                length * (1 if rng.chance(0.8) else rng.random()),
            )
            while not row or len(" ".join(row)) < wanted:
                row.append(next(words))
            yield case(" ".join(row)) + "-" * (row[-1].isalpha() and rng.chance(0.08))

    def code(self, length: int) -> Iterator[str]:
        rng, sampler, lines = self.rng, self.sampler, self.corpus.get("code")
        while True:
            if lines and rng.chance(0.62):
                row = rng.choice(lines).strip()
            else:
                parts = [
                    *(re.sub("#", lambda _: sampler.word().lower(), name) for name in rng.choices(_NAMES.split(), k=3)),
                    sampler.address(),
                    sampler.price(),
                    sampler.code(),
                    "".join(rng.choices("OO00II11l0123456789", k=rng.randint(4, 8))),  # these fonts tell them apart
                    "".join(rng.choices("OOO000II11" + "ABL2345", k=rng.randint(4, 7))),
                ]
                row = " ".join(
                    rng.choice([*parts, *rng.choices(_OPERATORS.split(), k=3)]) for _ in range(rng.randint(1, 5))
                )
            prompt = rng.choice([">>> ", ">>> ", "... ", "$ ", "# "]) * rng.chance(0.12)
            yield " " * rng.choice([0, 0, 2, 4, 8]) + prompt + re.sub(r"(?<=\S) {3,}", GAP, row)[: length + 12].strip()

    def receipt(self, length: int) -> Iterator[str]:
        rng, sampler = self.rng, self.sampler
        kinds: list[Callable[[], str]] = [
            sampler.receipt_line,
            lambda: f"{sampler.receipt_line()[:22].strip()}{GAP}{rng.choice([self._price, sampler.amount])()}",
            lambda: f"{rng.randint(1, 9)}{rng.choice([' ', ' x ', 'x ', GAP])}{self._label(2)}{GAP}{self._price()}",
            lambda: f"{self._label(2)}{rng.choice(['', ':', ' :', ' #'])}{rng.choice([' ', GAP])}{self._value()}",
            lambda: f"{sampler.abbreviation()} {sampler.abbreviation()}{GAP}{self._price()} {rng.choice('AFNTX*')}",
            lambda: LEADER,
        ]
        while True:
            yield rng.choices(kinds, [5, 4, 3, 4, 3, 1])[0]()

    def table(self, length: int) -> Iterator[str]:
        rng, sampler = self.rng, self.sampler
        kinds: list[Callable[[], str]] = [
            self._price, sampler.amount, self._count, self._count, sampler.number, self._value, lambda: self._label(1),
        ]  # fmt: skip
        columns = [lambda: self._label(2), *rng.choices(kinds, k=max(length // 14, 1))]
        while True:
            yield GAP.join(rng.choice("-–*%") if rng.chance(0.03) else column() for column in columns)

    def form(self, length: int) -> Iterator[str]:
        rng = self.rng
        while True:
            between = rng.choice([": ", ":" + GAP, LEADER, LEADER, ":" + LEADER, " " + LEADER + " "])
            yield self._label() + between + (self._value() if rng.chance(0.8) else "")
