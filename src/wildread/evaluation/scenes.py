"""How well the words of whole photos are found and read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildread.data.photos import LabelledWord
from wildread.evaluation.lines import LineScore
from wildread.evaluation.outlines import LEAST_OVERLAP, shapely, shapes_of, shared_areas
from wildread.evaluation.protocols import Protocol
from wildread.imaging.region import TextRegion
from wildread.layout.words import PlacedWord, split_words
from wildread.results import Polygon, Reading
from wildread.text.normalise import plain_punctuation


@dataclass
class Hits:
    right: int = 0
    found: int = 0
    wanted: int = 0

    def add(self, right: int, found: int, wanted: int) -> None:
        self.right, self.found, self.wanted = self.right + right, self.found + found, self.wanted + wanted

    @property
    def precision(self) -> float:
        return 100 * self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(self.wanted, 1)

    @property
    def f(self) -> float:
        return 200 * self.right / max(self.found + self.wanted, 1)


@dataclass
class SceneScore:
    """Counts are summed over photos. Every figure is in percent."""

    protocol: Protocol = Protocol.P36
    count: int = 0
    detection: Hits = field(default_factory=Hits)
    end_to_end: Hits = field(default_factory=Hits)
    bag: Hits = field(default_factory=Hits)
    exact_bag: Hits = field(default_factory=Hits)
    phrases: Hits = field(default_factory=Hits)
    lines: LineScore = field(default_factory=LineScore)
    """Added to apart from the words."""
    errors: list[str] = field(default_factory=list)
    """Photos that couldn't be read. Their words count as missed."""

    def add(
        self, words: list[LabelledWord], found: Sequence[tuple[Polygon, str]]
    ) -> list[tuple[int | None, LabelledWord | None]]:
        """Score one photo. The texts found are in reading order, and may be whole lines.

        Returns each detection's index with the word that it outlines. A false one has no word, a missed word no index.
        """
        self.count += 1
        wanted = [word for word in words if not word.ignore]
        ignored = shapes_of(word.polygon for word in words if word.ignore)
        shapes, texts = shapes_of(polygon for polygon, _ in found), [text for _, text in found]

        parts = [part for polygon, text in found for part in _word_middles(polygon, text)]
        middles = shapely.points(np.reshape([middle for middle, _ in parts], (-1, 2)))
        centred = shapely.covers(ignored[None], middles[:, None]).any(1)
        legible = [text for (_, text), dropped in zip(parts, centred, strict=True) if not dropped]
        for hits, protocol in ((self.bag, self.protocol), (self.exact_bag, Protocol.EXACT)):
            said, written = _bag(legible, protocol), _bag((word.text for word in wanted), protocol)
            hits.add((said & written).total(), said.total(), written.total())
        page, phrases = _closed_up("".join(texts)), [phrase for word in wanted if (phrase := _closed_up(word.text))]
        self.phrases.add(sum(phrase in page for phrase in phrases), 0, len(phrases))

        hidden = (shared_areas(shapes, ignored) > LEAST_OVERLAP * shapely.area(shapes)[:, None]).any(1)
        kept = np.flatnonzero(~hidden)
        pairs = _matches(shapes[kept], shapes_of(word.polygon for word in wanted))
        same = self.protocol.normalise
        self.detection.add(len(pairs), len(kept), len(wanted))
        self.end_to_end.add(sum(same(texts[kept[f]]) == same(wanted[w].text) for f, w in pairs), len(kept), len(wanted))
        matched, hit = {f: wanted[w] for f, w in pairs}, {w for _, w in pairs}
        detections = [(int(number), matched.get(f)) for f, number in enumerate(kept)]
        return [*detections, *((None, word) for w, word in enumerate(wanted) if w not in hit)]

    @property
    def detection_f(self) -> float:
        """Outlines matched one to one at an IoU over 0.5. As in ICDAR 2015, a detection mostly ignored is dropped."""
        return self.detection.f

    @property
    def end_to_end_f(self) -> float:
        """As `detection_f`, and the text must be right too."""
        return self.end_to_end.f

    @property
    def word_f1(self) -> float:
        """Each photo's words matched as a bag, wherever they are. A word centred in an ignored region is dropped."""
        return self.bag.f

    @property
    def exact_word_f1(self) -> float:
        """As `word_f1`, whatever the protocol: case and punctuation count, with quotes and dashes in ASCII."""
        return self.exact_bag.f

    @property
    def phrases_found(self) -> float:
        """The labels that occur in the photo's text, spaces and case aside. It suits labels that leave out spaces."""
        return self.phrases.recall

    @property
    def word_precision(self) -> float:
        return self.bag.precision

    @property
    def word_recall(self) -> float:
        return self.bag.recall

    def to_dict(self) -> dict[str, Any]:
        figures = {"word_f1": self.word_f1, "word_precision": self.word_precision, "word_recall": self.word_recall}
        figures |= {"exact_word_f1": self.exact_word_f1, "phrases_found": self.phrases_found}
        for name, hits in (("detection", self.detection), ("end_to_end", self.end_to_end)):
            figures |= {f"{name}_f": hits.f, f"{name}_precision": hits.precision, f"{name}_recall": hits.recall}
        counts = {"count": self.count, "words": self.detection.wanted, "errors": self.errors}
        return figures | counts | {"lines": self.lines.to_dict()}


def _bag(texts: Iterable[str], protocol: Protocol) -> Counter[str]:
    words = (word for text in texts for word in plain_punctuation(text).split())
    return Counter(filter(None, map(protocol.normalise, words)))


def _closed_up(text: str) -> str:
    return "".join(Protocol.EXACT.normalise(plain_punctuation(text)).casefold().split())


def _word_middles(polygon: Polygon, text: str) -> list[tuple[NDArray[Any], str]]:
    """Each word with its middle, taking a line's characters to be equally wide."""
    if len(text.split()) < 2:
        return [(np.mean(polygon, 0), text)]
    words = split_words(PlacedWord(TextRegion.of(polygon), Reading(text, 1, polygon)))
    return [(region.place([0.5, 0.5])[0], reading.text) for region, reading in words]


def _matches(found: NDArray[Any], wanted: NDArray[Any]) -> list[tuple[int, int]]:
    """Pairs of indices, the best overlaps first."""
    shared = shared_areas(found, wanted)
    overlaps = shared / (shapely.area(found)[:, None] + shapely.area(wanted) - shared + 1e-9)
    taken: dict[int, int] = {}
    for row, column in sorted(np.argwhere(overlaps > LEAST_OVERLAP).tolist(), key=lambda at: -overlaps[*at]):
        if row not in taken and column not in taken.values():
            taken[row] = column
    return list(taken.items())
