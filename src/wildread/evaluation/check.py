"""`wildread data check`: what is wrong with a label file, row by row."""

import hashlib
import random
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from wildread.data.label_filter import LabelFilter, RejectReason
from wildread.data.labels import LabelledCrop, LabelSet, crops_of
from wildread.errors import ImageError, LabelError
from wildread.evaluation.corruption import shrunk
from wildread.evaluation.run import Track
from wildread.imaging.prepare import Pixels
from wildread.parallel import ordered_map
from wildread.results import Reading

DISPUTING_CONFIDENCE = 0.9
_SHOWN = 120


class Doubt(StrEnum):
    """Training takes such a row as it is."""

    CONFLICT = "the same image has another label"
    DUPLICATE = "the image is a duplicate"
    EMPTY = "the label is empty"
    DISPUTED = "the model disputes the label"


class Problem(NamedTuple):
    origin: str
    kind: RejectReason | Doubt
    detail: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.kind}: {self.detail}"

    def to_dict(self) -> dict[str, str]:
        return {"origin": self.origin, "kind": self.kind.name.lower(), "reason": self.kind, "detail": self.detail}


class Thumbnail(NamedTuple):
    picture: Pixels
    crop: LabelledCrop
    problems: list[Problem]


@dataclass
class Counts:
    format: str
    rows: int = 0
    usable: int = 0
    """The rows that `train` would learn from."""
    longest_label: int = 0
    characters: Counter[str] = field(default_factory=Counter)
    problems: Counter[RejectReason | Doubt] = field(default_factory=Counter)

    def to_dict(self) -> dict[str, Any]:
        problems = {kind.name.lower(): count for kind, count in self.problems.items()}
        return vars(self) | {"characters": dict(sorted(self.characters.items())), "problems": problems}


class _Seen(NamedTuple):
    crop: LabelledCrop | None
    problems: list[Problem]
    picture: Pixels | None = None
    digest: bytes = b""


class Check:
    def __init__(
        self, label_filter: LabelFilter, read: Callable[[Pixels, str], Reading] | None, threads: int = 1
    ) -> None:
        """Without `read`, no label is disputed."""
        self.label_filter, self.read, self.threads = label_filter, read, threads
        self.counts: dict[str, Counts] = {}
        self.troubled: list[Thumbnail] = []
        """The first crops with a problem."""
        self.sample: list[Thumbnail] = []
        """A fair sample of the rest."""
        self._dice, self._sound = random.Random(0), 0

    @property
    def failed(self) -> bool:
        """Whether some row is lost to training, or is surely wrong."""
        return any(c.usable < c.rows or not c.rows or c.problems[Doubt.CONFLICT] for c in self.counts.values())

    def problems(
        self, sets: Mapping[str, LabelSet], track: Track = lambda results, name, count: results
    ) -> Iterator[Problem]:
        """In the files' order. Duplicates are sought across all the sets, so a leak between two shows too."""
        with closing(sqlite3.connect("")) as images:  # a temporary file, so that memory stays flat
            images.execute("create table seen (digest blob primary key, origin blob, label blob) without rowid")
            for name, labels in sets.items():
                counts = self.counts[name] = Counts(labels.format)
                rows: Iterable[_Seen] = ordered_map(self._see, crops_of(labels), self.threads)
                for seen in track(iter(rows), name, labels.crop_count):
                    seen.problems.extend(_repeats(images, seen))
                    self._count(counts, seen)
                    yield from seen.problems

    def _see(self, crop: LabelledCrop | LabelError) -> _Seen:
        if isinstance(crop, LabelError):
            origin, _, detail = str(crop).partition(": ")
            return _Seen(None, [Problem(origin, RejectReason.ROW, detail)])
        try:
            pixels = crop.load()
        except ImageError as error:
            return _Seen(crop, [Problem(crop.origin, RejectReason.IMAGE, str(error).removeprefix(f"{crop.origin}: "))])
        digest = hashlib.blake2b(repr(pixels.shape).encode(), digest_size=16)
        digest.update(pixels.data)
        problems = [Problem(crop.origin, *found) for found in self._faults(crop, pixels)]
        return _Seen(crop, problems, shrunk(pixels), digest.digest())

    def _faults(self, crop: LabelledCrop, pixels: Pixels) -> Iterator[tuple[RejectReason | Doubt, str]]:
        alphabet, size = self.label_filter.alphabet, f"{pixels.shape[1]}×{pixels.shape[0]} pixels"
        reject_reason = self.label_filter.reject_reason(crop.text, pixels)
        if reject_reason is RejectReason.CHARACTERS:
            missing = alphabet.missing(alphabet.spell(crop.text))
            yield reject_reason, ", ".join(f"{c!r} (U+{ord(c):04X})" for c in missing) + f" in {crop.text!r}"
        elif reject_reason:
            yield reject_reason, f"{len(crop.text)} characters in {size}"
        elif not crop.text:
            yield Doubt.EMPTY, "train takes the image to have no text, and finetune leaves it out"
        elif self.read:
            try:
                reading = self.read(pixels, crop.name)
            except ImageError:  # too long a line to read, which training stretches to fit
                return
            said, written = ("".join(alphabet.spell(each).casefold().split()) for each in (reading.text, crop.text))
            if reading.confidence >= DISPUTING_CONFIDENCE and said != written:
                yield Doubt.DISPUTED, f"{crop.text!r} reads as {reading.text!r}, at confidence {reading.confidence:.2f}"

    def _count(self, counts: Counts, seen: _Seen) -> None:
        counts.rows += 1
        counts.usable += not any(isinstance(problem.kind, RejectReason) for problem in seen.problems)
        counts.problems.update(problem.kind for problem in seen.problems)
        if seen.crop:
            counts.characters.update(seen.crop.text)
            counts.longest_label = max(counts.longest_label, len(seen.crop.text))
        if not seen.crop or seen.picture is None:
            return
        tile = Thumbnail(seen.picture, seen.crop, seen.problems)
        if seen.problems:
            self.troubled += [tile][: _SHOWN - len(self.troubled)]
            return
        self._sound += 1
        if len(self.sample) < _SHOWN:
            self.sample.append(tile)
        elif (place := self._dice.randrange(self._sound)) < _SHOWN:
            self.sample[place] = tile


def _repeats(images: sqlite3.Connection, seen: _Seen) -> Iterator[Problem]:
    """Images are compared by their pixels, so a copy under another name counts."""
    if not (seen.crop and seen.digest):
        return
    if first := images.execute("select origin, label from seen where digest = ?", [seen.digest]).fetchone():
        origin, label = (value.decode("utf-8", "surrogatepass") for value in first)
        if label == seen.crop.text:
            yield Problem(seen.crop.origin, Doubt.DUPLICATE, f"first at {origin}")
        else:
            yield Problem(seen.crop.origin, Doubt.CONFLICT, f"{seen.crop.text!r} here, but {label!r} at {origin}")
    else:
        values = (value.encode("utf-8", "surrogatepass") for value in (seen.crop.origin, seen.crop.text))
        images.execute("insert into seen values (?, ?, ?)", [seen.digest, *values])
