"""Accuracy under an adversarial change, beside random noise of the same size."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wildread.data.labels import LabelledCrop
from wildread.errors import ImageError, needing_extra
from wildread.evaluation.details import SURE
from wildread.evaluation.protocols import Protocol
from wildread.imaging.prepare import Pixels
from wildread.reader import Reader, load_crop

if TYPE_CHECKING:
    from wildread.attack.pgd import Attacker, Attempt

STEPS = 20
KINDS = "clean", "noise", "attack"
_MOST_EXAMPLES = 8


def open_attacker(reader: Reader, steps: int = STEPS, **constraints: Any) -> Attacker:
    with needing_extra("train", "an attack"):
        from wildread.attack.pgd import Attacker
    return Attacker(reader, steps, SURE, **constraints)


class AttackTrial(NamedTuple):
    label: str
    origin: str
    clean: Attempt
    noise: Attempt
    attack: Attempt


def attack_crop(attacker: Attacker, protocol: Protocol, budget: int, crop: LabelledCrop) -> AttackTrial | None:
    """None if its image can't be read, which the plain score has reported."""
    try:
        pixels, label = load_crop(crop.load(), crop.name), protocol.normalise(crop.text)
    except ImageError:
        return None

    def is_right(text: str) -> bool:
        return protocol.normalise(text) == label

    noise = np.random.default_rng(pixels.shape).choice([-budget, budget], pixels.shape)
    clean, noisy = (attacker.attempt((pixels + n).clip(0, 255).astype(np.uint8), is_right) for n in (0, noise))
    return AttackTrial(crop.text, crop.name, clean, noisy, attacker(pixels, is_right, budget))


def magnified(clean: Pixels, attacked: Pixels) -> Pixels:
    """The change, around mid grey, with its largest at black or white."""
    change = attacked.astype(np.float32) - clean
    return (127.5 + 127.5 * change / max(np.abs(change).max(), 1)).astype(np.uint8)


@dataclass
class AttackScore:
    """Of one set at one budget. Figures are in percent of all its crops."""

    count: int = 0
    right: Counter[str] = field(default_factory=Counter)
    fooled: Counter[str] = field(default_factory=Counter)
    examples: list[AttackTrial] = field(default_factory=list)
    """Crops that only the attack makes wrong, the surest first."""

    def add(self, trial: AttackTrial | None) -> None:
        self.count += 1
        if trial is None:
            return
        for kind in KINDS:
            _, reading, right = getattr(trial, kind)
            self.right[kind] += right
            self.fooled[kind] += not right and reading.confidence >= SURE
        if trial.clean.right and not trial.attack.right:
            self.examples = heapq.nlargest(_MOST_EXAMPLES, [*self.examples, trial], lambda each: each.attack.harm)

    def figures(self, kind: str) -> dict[str, float]:
        return {"accuracy": 100 * self.right[kind] / self.count, "sure_and_wrong": 100 * self.fooled[kind] / self.count}


def attack_figures(scores: list[AttackScore]) -> dict[str, Any]:
    """The plain means over some sets."""

    def means(kind: str) -> dict[str, float]:
        rows = [score.figures(kind) for score in scores]
        return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}

    return means("attack") | {"noise": means("noise"), "clean": means("clean")}
