"""Labelled sets, decoded ahead of any timing."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wildread.data.labels import read_labels
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import SetScore, named_sets
from wildread.imaging.prepare import Pixels


class CropSet(NamedTuple):
    crops: list[Pixels]
    labels: list[str]


def load_sets(paths: Iterable[Path]) -> dict[str, CropSet]:
    rows = {name: list(read_labels(file)) for name, file in named_sets(paths).items()}
    return {name: CropSet([r.load() for r in each], [r.text for r in each]) for name, each in rows.items()}


def accuracy(labels: Sequence[str], answers: Sequence[tuple[str, float]], protocol: Protocol = Protocol.P36) -> float:
    score = SetScore(protocol)
    for label, (text, _) in zip(labels, answers, strict=True):
        score.add(label, text)
    return round(score.accuracy, 2)
