"""Confidence as a logistic model over named features. Its weights are fitted at export."""

import math
from collections.abc import Mapping


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-5), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def logistic(features: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """A feature that is newer than a model's weights counts for nothing."""
    return 1 / (1 + math.exp(-sum(weight * features[name] for name, weight in weights.items())))


def as_confidence(chance: float) -> float:
    """A chance as results give it: to four places, and never 0, which stands for no text."""
    return max(round(chance, 4), 1e-4)
