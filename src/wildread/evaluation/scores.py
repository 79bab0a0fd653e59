"""Accuracy, edit distance and calibration of a reader on labelled sets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from wildread.data.labels import LabelledCrop, label_files, read_labels
from wildread.errors import ImageError, LabelError
from wildread.evaluation.protocols import Protocol
from wildread.reader import Reader
from wildread.runtime.workers import in_order


@dataclass
class SetScore:
    protocol: Protocol
    count: int = 0
    right: int = 0
    similarity_sum: float = 0
    skipped: int = 0
    errors: list[str] = field(default_factory=list)
    """Images that couldn't be read. Each counts as wrong."""

    def add(self, label: str, text: str | None) -> None:
        if self.protocol.skips(label):
            self.skipped += 1
            return
        self.count += 1
        if text is not None:
            label, text = self.protocol.normalise(label), self.protocol.normalise(text)
            self.right += label == text
            self.similarity_sum += Levenshtein.normalized_similarity(label, text)

    @property
    def accuracy(self) -> float:
        return 100 * self.right / self.count

    @property
    def similarity(self) -> float:
        """1 − normalised edit distance, in percent."""
        return 100 * self.similarity_sum / self.count


@dataclass
class Report:
    protocol: Protocol
    sets: dict[str, SetScore]

    @property
    def mean(self) -> float:
        return fmean(score.accuracy for score in self.sets.values())

    @property
    def mean_similarity(self) -> float:
        return fmean(score.similarity for score in self.sets.values())

    def to_dict(self) -> dict[str, Any]:
        sets = {
            name: {
                "accuracy": s.accuracy, "one_minus_ned": s.similarity, "count": s.count, "skipped": s.skipped,
                "errors": s.errors,
            }
            for name, s in self.sets.items()
        }  # fmt: skip
        return {
            "protocol": self.protocol,
            "mean": self.mean,
            "mean_one_minus_ned": self.mean_similarity,
            "sets": sets,
        }


def named_sets(paths: Iterable[Path]) -> dict[str, Path]:
    """Each label file once, under its stem, or under its path where stems clash."""
    files = list({file.resolve(): file for path in paths for file in label_files(path)}.values())
    stems = [file.stem for file in files]
    return {file.stem if stems.count(file.stem) == 1 else str(file): file for file in files}


def evaluate(
    reader: Reader,
    paths: Iterable[Path],
    protocol: Protocol,
    track: Callable[[Iterator[LabelledCrop], str], Iterable[LabelledCrop]] = lambda crops, name: crops,
    **constraints: Any,
) -> Report:
    read = reader.crop_reader(**constraints)

    def attempt(crop: LabelledCrop) -> tuple[str, str | ImageError]:
        try:
            return crop.text, "" if protocol.skips(crop.text) else read(crop.source, crop.name).text
        except ImageError as error:
            return crop.text, error

    report = Report(protocol, {})
    for name, file in named_sets(paths).items():
        score = report.sets[name] = SetScore(protocol)
        for label, result in in_order(attempt, track(read_labels(file), name), reader.threads):
            score.add(label, result if isinstance(result, str) else None)
            score.errors += [] if isinstance(result, str) else [str(result)]
        if not score.count:
            raise LabelError(f"{file}: no label to score under protocol {protocol}")
        if len(score.errors) == score.count:
            raise LabelError(f"none of the set's images can be read; {score.errors[0]}")
    return report


def reliability(confidences: Sequence[float], right: Sequence[bool], bins: int = 10) -> list[tuple[int, float, float]]:
    """For each bin of confidence that isn't empty: its count, mean confidence and accuracy."""
    chances, hits = np.array(confidences), np.array(right)
    numbers = np.minimum((chances * bins).astype(int), bins - 1)
    members = (numbers == number for number in np.unique(numbers))
    return [(int(inside.sum()), float(chances[inside].mean()), float(hits[inside].mean())) for inside in members]


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """Expected calibration error over ten bins, in points."""
    return 100 * sum(n * abs(said - seen) for n, said, seen in reliability(confidences, right)) / len(right)
