"""`wildread data check`: what is wrong with a label file, row by row."""

import hashlib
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
from wildread.evaluation.stats import Reservoir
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


class LabelProblem(NamedTuple):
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
    problems: list[LabelProblem]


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


class _CheckedRow(NamedTuple):
    crop: LabelledCrop | None
    problems: list[LabelProblem]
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
        self.sample = Reservoir[Thumbnail](_SHOWN)
        """Of the rest."""

    @property
    def failed(self) -> bool:
        """Whether some row is lost to training, or is surely wrong."""
        return any(c.usable < c.rows or not c.rows or c.problems[Doubt.CONFLICT] for c in self.counts.values())

    def problems(
        self, sets: Mapping[str, LabelSet], track: Track = lambda results, name, count: results
    ) -> Iterator[LabelProblem]:
        """In the files' order. Duplicates are sought across all the sets, so a leak between two shows too."""
        with closing(sqlite3.connect("")) as images:  # a temporary file, so that memory stays flat
            images.execute("create table seen (digest blob primary key, origin blob, label blob) without rowid")
            for name, labels in sets.items():
                counts = self.counts[name] = Counts(labels.format)
                rows: Iterable[_CheckedRow] = ordered_map(self._check, crops_of(labels), self.threads)
                for row in track(iter(rows), name, labels.crop_count):
                    row.problems.extend(_repeats(images, row))
                    self._count(counts, row)
                    yield from row.problems

    def _check(self, crop: LabelledCrop | LabelError) -> _CheckedRow:
        if isinstance(crop, LabelError):
            origin, _, detail = str(crop).partition(": ")
            return _CheckedRow(None, [LabelProblem(origin, RejectReason.ROW, detail)])
        try:
            pixels = crop.load()
        except ImageError as error:
            return _CheckedRow(
                crop, [LabelProblem(crop.origin, RejectReason.IMAGE, str(error).removeprefix(f"{crop.origin}: "))]
            )
        digest = hashlib.blake2b(repr(pixels.shape).encode(), digest_size=16)
        digest.update(pixels.data)
        problems = [LabelProblem(crop.origin, *found) for found in self._faults(crop, pixels)]
        return _CheckedRow(crop, problems, shrunk(pixels), digest.digest())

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

    def _count(self, counts: Counts, row: _CheckedRow) -> None:
        counts.rows += 1
        counts.usable += not any(isinstance(problem.kind, RejectReason) for problem in row.problems)
        counts.problems.update(problem.kind for problem in row.problems)
        if row.crop:
            counts.characters.update(row.crop.text)
            counts.longest_label = max(counts.longest_label, len(row.crop.text))
        if not row.crop or row.picture is None:
            return
        thumbnail = Thumbnail(row.picture, row.crop, row.problems)
        if row.problems:
            self.troubled += [thumbnail][: _SHOWN - len(self.troubled)]
        else:
            self.sample.add(thumbnail)


def _repeats(images: sqlite3.Connection, row: _CheckedRow) -> Iterator[LabelProblem]:
    """Images are compared by their pixels, so a copy under another name counts."""
    if not (row.crop and row.digest):
        return
    if first := images.execute("select origin, label from seen where digest = ?", [row.digest]).fetchone():
        origin, label = (value.decode("utf-8", "surrogatepass") for value in first)
        if label == row.crop.text:
            yield LabelProblem(row.crop.origin, Doubt.DUPLICATE, f"first at {origin}")
        else:
            yield LabelProblem(row.crop.origin, Doubt.CONFLICT, f"{row.crop.text!r} here, but {label!r} at {origin}")
    else:
        values = (value.encode("utf-8", "surrogatepass") for value in (row.crop.origin, row.crop.text))
        images.execute("insert into seen values (?, ?, ?)", [row.digest, *values])
