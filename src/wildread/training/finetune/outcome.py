"""What a fine-tuning run achieved, and how far its figures can be trusted."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wildread.evaluation.stats import wilson_interval
from wildread.training.finetune.examples import LeftOut

_ROUGH_UNDER_CROPS, _ROUGH_OVER_POINTS = 50, 15
_FEW_SAMPLES, _FEW_SAMPLES_A_CROP = 2000, 4


@dataclass(frozen=True)
class Comparison:
    """Whether each crop was read exactly, by the starting model and by the exported one."""

    right_before: list[bool]
    right_after: list[bool]

    @property
    def crops(self) -> int:
        return len(self.right_after)

    @property
    def before(self) -> float:
        return 100 * sum(self.right_before) / self.crops

    @property
    def after(self) -> float:
        return 100 * sum(self.right_after) / self.crops

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for `after`."""
        return wilson_interval(sum(self.right_after), self.crops)

    @property
    def rough(self) -> bool:
        low, high = self.interval
        return self.crops < _ROUGH_UNDER_CROPS or high - low > _ROUGH_OVER_POINTS

    @property
    def beyond_chance(self) -> bool:
        """A sign test, at 5%, on the crops that just one of the two models reads."""
        changed = [after for before, after in zip(self.right_before, self.right_after, strict=True) if before != after]
        fewer = min(changed.count(True), changed.count(False))
        return 40 * sum(math.comb(len(changed), k) for k in range(fewer + 1)) < 2 ** len(changed)

    def to_dict(self) -> dict[str, Any]:
        names = "crops", "before", "after", "interval", "rough", "beyond_chance"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Outcome:
    model: Path
    held_out: Comparison
    general: Comparison
    """On synthetic text, which is like the text that training replays."""
    labels_apart: bool
    trained_on: int
    samples: int
    seconds: float
    new_characters: str
    left_out: list[LeftOut]
    interrupted: bool
    tuned_before: bool = False
    """Whether the starting model was a tuned one."""
    photos: int = 0
    """How many tuned the detector."""
    boxes: Comparison | None = None
    """The held-out photos' boxes, when each photo is read whole."""
    surest_line: Comparison | None = None
    """The held-out photos whose surest line is one of their labels, for a reader that finds only such text."""

    @property
    def barely_trained(self) -> bool:
        return self.samples < max(_FEW_SAMPLES, _FEW_SAMPLES_A_CROP * self.trained_on)

    def remarks(self) -> list[str]:
        """The result in words, and each reason to doubt it."""
        held, what = (self.boxes, "boxes") if self.boxes else (self.held_out, "crops")
        low, high = held.interval
        if held.after > held.before:
            doubt = "" if held.beyond_chance else ", but by so few that it may be chance"
            remarks = [f"The new model reads more of the held-out {what}{doubt}."]
        elif held.before == held.after == 100:
            remarks = [f"Nothing improved: the starting model already read all the held-out {what}."]
        elif held.after == held.before:
            advice = "" if self.barely_trained else " Check the labels with wildread data check, or add more."
            remarks = [f"Nothing improved on the held-out {what}.{advice}"]
        else:
            remarks = [f"Nothing improved: the new model reads fewer of the held-out {what}. Keep the starting model."]
        if self.barely_trained:
            remarks.append(
                f"The model has barely trained: {self.samples:,} samples are too few to show what the crops can teach. "
                "Give it more minutes, or a machine that is less busy."
            )
        if self.tuned_before:
            remarks.append("The starting model was tuned before. If that was on these crops, both scores are too high.")
        remarks.append(f"On more {what} like them, expect {low:.0f}% to {high:.0f}% (95% interval).")
        if held.rough:
            remarks.append(f"A score from {held.crops} {what} is too rough to trust. Label more to narrow it.")
        if not self.labels_apart:
            remarks.append("There are few different labels, so the held-out ones were trained on too, in other images.")
        if self.general.after < self.general.before and self.general.beyond_chance:
            remarks.append("General reading got worse. Use the starting model for other kinds of text.")
        return remarks

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "model": str(self.model),
            **{name: value.to_dict() for name, value in vars(self).items() if isinstance(value, Comparison)},
            "left_out": [row._asdict() for row in self.left_out],
            "barely_trained": self.barely_trained,
            "remarks": self.remarks(),
        }
