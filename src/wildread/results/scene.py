"""The text of a whole photo or page."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from wildread.results.find import constraint_for, find
from wildread.results.layout_text import layout_text
from wildread.results.notebook import Outline, Pictured, figure
from wildread.results.reading import Polygon, Reading, abridged


@dataclass(frozen=True)
class Scene(Pictured):
    """The text of a whole photo. It is false if it has no words."""

    lines: list[Reading]
    """In reading order. A line's text is its words', with a space between."""
    words: list[Reading]
    """In reading order."""
    line_numbers: list[int]
    """For each word, its index in `lines`."""
    unread: list[Polygon] = field(default_factory=list, kw_only=True)
    """The outlines of what looks like text but couldn't be read."""
    size: tuple[int, int]
    """The photo's width and height."""
    page: int | None = None
    """Its number, from 1, if it came from `read_pages`."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def confidence(self) -> float:
        """That of the least sure word, or 0 without one."""
        return min((word.confidence for word in self.words), default=0.0)

    def words_by_line(self) -> list[list[Reading]]:
        """The words of each of `lines`."""
        words: list[list[Reading]] = [[] for _ in self.lines]
        for word, number in zip(self.words, self.line_numbers, strict=True):
            words[number].append(word)
        return words

    def layout_text(self) -> str:
        """The text with its rows, columns, indentation and paragraphs, kept with spaces and blank lines."""
        return layout_text(self.lines, self.words_by_line())

    def find(
        self,
        pattern: str | re.Pattern[str] | None = None,
        *,
        allow: str | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> list[Reading]:
        """The matches in reading order. A match is a word, a run of words, or a part such as the 96.20 of RM96.20.

        Args:
            pattern: a regular expression that the whole of a match must fit.
            allow: the only characters that a match may have.
            lexicon: the texts to look for, without regard to letter case.
        """
        constraint = constraint_for(self.text, allow, pattern, lexicon)
        return [match for line in find(self.words_by_line(), constraint) for match in line]

    def to_dict(self) -> dict[str, Any]:
        return ({} if self.page is None else {"page": self.page}) | {
            "text": self.text,
            "confidence": self.confidence,
            "size": list(self.size),
            "words": [word.to_dict() | {"line": n} for word, n in zip(self.words, self.line_numbers, strict=True)],
            "lines": [line.to_dict() for line in self.lines],
            "unread": [[list(point) for point in polygon] for polygon in self.unread],
        }

    def __bool__(self) -> bool:
        return bool(self.words)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        counts = f"words={len(self.words)}, lines={len(self.lines)}, unread={len(self.unread)}"
        counts += f", page={self.page}" if self.page else ""
        return f"<Scene {abridged(self.text)}, confidence={self.confidence:g}, {counts}, size={self.size}>"

    def _repr_html_(self) -> str:
        outlines = [Outline(word.polygon, word.confidence, word.text) for word in self.words]
        outlines += [Outline(polygon, 0, "couldn't be read") for polygon in self.unread]
        return figure(self._picture, self.size, outlines, self.layout_text() or "No text found")
