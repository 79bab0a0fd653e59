"""Where in a line of text a constraint matches: never in part of a longer number or word, and never less a minus."""

import bisect
import re
from collections.abc import Iterator
from typing import NamedTuple

from wildread.text.constraints import Constraint, Pattern

WIDE_GAP = "\t"
"""Stands in a line for a gap that is wider than a space, such as that between two columns."""
LONGEST_RUN = 8
"""In words."""
_LONGEST_UNIT = 32
"""How many characters may lie between a minus and its number, or a currency and its minus."""

_LETTER, _INK = r"[^\W\d_]", r"[\w\ufffd]"
_SIGNS = "$£€¥₹₽₺₴¢¤"
_CODES = (
    "AED|AUD|BGN|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|INR|JPY|KRW|MXN|MYR|NOK|NZD|PHP|PLN|RON|RSD|RUB|SEK|SGD|"
    "THB|TRY|UAH|USD|VND|ZAR|Fr|Ft|Kč|RM|Rp|Rs|TL|kn|kr|lei|zł|грн|дин|лв|руб"
)
_CURRENCY = rf"(?:(?:\b[A-Z]{{1,2}})?[{_SIGNS}]|(?<!{_LETTER})(?i:{_CODES})(?!{_LETTER}))"
_DECIMAL = r"(?:\d+[.,'])+\d+"
_NUMBER = r"(?:\d+(?:(?:,\d\d)*[.,' ]\d{3}(?!\d))*(?:[.,]\d+)?|[.,]\d+)(?![.,:/-]?\d)"
"""Not a date or a time."""

_HOLDS = re.compile(
    rf"""(?<={_INK})[-'_.&]?(?={_INK})  # a word, with what joins its parts
    | (?<={_INK})@(?={_LETTER})         # an address, unlike 2@4.50
    | (?<=\d)[,:/^](?=\d)               # 1,234 or 12:30""",
    re.VERBOSE,
)
"""A match neither starts nor ends at the edges of these, but for `_PARTS`."""
_PARTS = [
    re.compile(pattern)
    for pattern in (
        rf"{_CURRENCY}(?=-?\d)",
        rf"\d(?={_CURRENCY}(?!{_INK}))",
        rf"(?<!{_INK})(?![BIlOoSZ]\d){_LETTER}+(?=-?{_DECIMAL})",  # a lone letter may be a misread digit
        rf"(?<![\d.,']){_DECIMAL}-?(?=(?![IlOo]\b){_LETTER}+(?!{_INK}))",
        rf"(?<!{_INK})(?:{_LETTER}+\.(?={_DECIMAL})|(?i:No|Nr|Rs)\.(?=\d))",
    )
]
"""An amount comes apart from the letters beside it at the end of each of these. A code such as AB12 stays whole."""
_WHOLES = [
    re.compile(pattern)
    for pattern in (
        r"([^\w\s])\1+",
        r"(?<!\.)\.\d|(?<![^\s$£€-]),\d",
        rf"(?<![\d.,:/])\d{{1,3}}(?: \d{{3}}(?!\d)){{1,6}}(?:[.,]\d+|(?= ?{_CURRENCY}))",
        rf"(?<=[{_SIGNS}])\d{{1,3}}(?: \d{{3}}(?!\d))+",
        rf"\d(?: ?{_CURRENCY})?-(?![-\w])|[.,]\d\d(?: ?{_CURRENCY})? -(?=$|\t)",
    )
]
"""Nor within these: a row of dots, a leading point, an amount written in groups, or one with its minus after it."""
_MINUS = re.compile(
    r"(?<!--)-(?:(?<!\d-)\s)?\(?"  # not a row of dashes, nor the minus after another number
    rf"(?P<unit>{_CURRENCY}\.?\s?|{_LETTER}+\.?(?={_DECIMAL}))?(?P<number>{_NUMBER})"
)
_CURRENCY_BEFORE, _CURRENCY_AFTER = re.compile(rf"{_CURRENCY} ?$"), re.compile(rf" ?{_CURRENCY}")
_DASHES = str.maketrans("−–—‐‑", "-----")


class Span(NamedTuple):
    start: int
    stop: int
    text: str
    """As the constraint writes it."""


class _Minus(NamedTuple):
    at: int
    number: tuple[int, int]
    sure: bool
    """Whether it is a sum of money's, and can't be the dash of `AB - 1234`."""


class SpanFinder:
    """The matches in one line, whose words are parted by single spaces or by `WIDE_GAP`."""

    def __init__(self, line: str, constraint: Constraint) -> None:
        self._shown, self._constraint = line.replace(WIDE_GAP, " "), constraint
        self._line = line = line.translate(_DASHES)
        held = {edge for match in _HOLDS.finditer(line) for edge in match.span()}
        held.update(n for whole in _WHOLES for m in whole.finditer(line) for n in range(m.start() + 1, m.end()))
        held -= {match.end() for part in _PARTS for match in part.finditer(line)}
        self._cuts = [at for at in range(len(line) + 1) if at not in held]
        self._held = held
        self._gaps = [at for at, character in enumerate(self._shown) if character == " "]
        self._minuses = [self._minus(match) for match in _MINUS.finditer(line)]

    def spans(self) -> Iterator[Span]:
        """From left to right. Of those that start at one place, the longest wins."""
        taken = 0
        for start in self._cuts[:-1]:
            if start >= taken and self._shown[start] != " ":
                for stop in reversed(self._stops(start)):
                    if text := self._match(start, stop):
                        yield Span(start, stop, text)
                        taken = stop
                        break

    def _minus(self, match: re.Match[str]) -> _Minus:
        at, before = match.start(), self._line[max(match.start() - _LONGEST_UNIT, 0) : match.start()]
        in_code = re.search(r"\d\w*$", before)  # 51F-123.45
        money = match["unit"] or _CURRENCY_BEFORE.search(before) or _CURRENCY_AFTER.match(self._line, match.end())
        return _Minus(at, match.span("number"), bool(not in_code and (money or re.search("[.,]", match["number"]))))

    def _minuses_in(self, start: int, stop: int) -> list[_Minus]:
        first, last = (bisect.bisect_left(self._minuses, at, key=lambda minus: minus.at) for at in (start, stop))
        return self._minuses[first:last]

    def _stops(self, start: int) -> list[int]:
        last_gap = bisect.bisect(self._gaps, start) + LONGEST_RUN - 1
        limit = self._gaps[last_gap] if last_gap < len(self._gaps) else len(self._line)
        if isinstance(self._constraint, Pattern) and self._shown[start] != "-":  # most starts lead nowhere
            places = self._constraint.start
            for at in range(start, limit):
                steps = (self._constraint.step(places, c)[0] for c in {self._shown[at], self._shown[at].upper()})
                if not (places := frozenset().union(*steps)):
                    limit = at
                    break
        stops = self._cuts[bisect.bisect(self._cuts, start) : bisect.bisect(self._cuts, limit)]
        return [stop for stop in stops if self._shown[stop - 1] != " "]

    def _match(self, start: int, stop: int) -> str | None:
        shown = self._shown[start:stop]
        text = self._render(shown)
        if not text and (minus := _MINUS.match(self._line, start)) and minus["unit"] and minus.end() <= stop:
            text = self._render("-" + self._shown[minus.start("number") : stop])  # -$5.00 as -5.00
        if not text or not self._is_more_than_marks(start, stop) or self._drops_minus(start, stop, text):
            return None
        return text if text.count(" ") >= shown.count(" ") or self._may_close_up(start, stop) else None

    def _render(self, shown: str) -> str | None:
        """Among digits, nothing shows the case of a letter that has one shape for both."""
        unsure_case = re.fullmatch(r"(?=.*\d)[^a-z]*(?:[cosuvwxz][^a-z]*)+", shown)
        return self._constraint.render(shown) or (self._constraint.render(shown.upper()) if unsure_case else None)

    def _is_more_than_marks(self, start: int, stop: int) -> bool:
        """`allow="0123456789."` asks for neither the point of `Hello.` nor the dots that lead to a price."""
        shown, at_start = self._shown[start:stop], start == 0 or self._shown[start - 1] == " "
        if not at_start and re.match(r"[.,](?!\d)", shown):
            return False
        whole = at_start and self._shown[stop : stop + 1] in " "
        return whole or any(character.isalnum() or character in _SIGNS for character in shown)

    def _drops_minus(self, start: int, stop: int, text: str) -> bool:
        for before in self._minuses_in(start - _LONGEST_UNIT, start):
            attached = self._shown[before.at + 1] != " "
            if start <= before.number[0] < stop and (before.sure or attached or stop <= before.number[1] + 1):
                return True
        owed = sum(minus.sure or minus.at == start for minus in self._minuses_in(start, stop))
        owed += bool(re.search(r"\d\D{0,5}-$", self._line[start:stop]))
        return text.translate(_DASHES).count("-") < owed

    def _may_close_up(self, start: int, stop: int) -> bool:
        """Not words that each match alone, nor "2" with a "4.50" that does, nor some of a number's groups."""
        signed = {minus.at + 1 for minus in self._minuses_in(start, stop) if minus.at == start or minus.sure}
        gaps = self._gaps[bisect.bisect(self._gaps, start) : bisect.bisect_left(self._gaps, stop)]
        gaps = [gap for gap in gaps if gap not in self._held and gap not in signed]
        if not gaps or ((minus := _MINUS.match(self._line, start)) and minus.end() >= stop and minus["unit"]):
            return True
        pieces = [self._shown[left + 1 : right] for left, right in zip([start - 1, *gaps], [*gaps, stop], strict=True)]
        alone = [self._render(piece.removeprefix("- ")) for piece in pieces]
        if not re.search(r"\d (?:- )?\d", self._shown[start:stop]):
            return not all(alone)
        edges = self._line[max(start - 2, 0) : start + 1], self._line[stop - 1 : stop + 2]
        return not any(alone) and not any(re.fullmatch(r"\d \d", edge) for edge in edges)
