"""Accuracy, edit distance and calibration of a reader on labelled sets."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from wildread.data.formats.folders import set_name
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.data.labels import LabelSet, label_sets
from wildread.evaluation.protocols import Protocol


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

    def to_dict(self) -> dict[str, Any]:
        figures = {"accuracy": self.accuracy, "one_minus_ned": self.similarity}
        return figures | {"count": self.count, "skipped": self.skipped, "errors": self.errors}


def open_sets(paths: Iterable[Path], options: LabelOptions = BY_CONTENT) -> dict[str, LabelSet]:
    """Each set once, under its short name, or under its path where names clash."""
    sets = {labels.path.resolve(): labels for path in paths for labels in label_sets(path, options)}.values()
    uses = Counter(set_name(labels.path) for labels in sets)
    return {name if uses[name := set_name(labels.path)] == 1 else str(labels.path): labels for labels in sets}


def named_sets(paths: Iterable[Path]) -> dict[str, Path]:
    return {name: labels.path for name, labels in open_sets(paths).items()}


def reliability(confidences: Sequence[float], right: Sequence[bool], bins: int = 10) -> list[tuple[int, float, float]]:
    """For each bin of confidence that isn't empty: its count, mean confidence and accuracy."""
    chances, hits = np.array(confidences), np.array(right)
    numbers = np.minimum((chances * bins).astype(int), bins - 1)
    members = (numbers == number for number in np.unique(numbers))
    return [(int(inside.sum()), float(chances[inside].mean()), float(hits[inside].mean())) for inside in members]


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """Expected calibration error over ten bins, in points."""
    return 100 * sum(n * abs(said - seen) for n, said, seen in reliability(confidences, right)) / len(right)
