"""The chance that a reading is right: a logistic model over a few signs of doubt, fitted at export."""

import math
from collections.abc import Mapping

from wildread.recognition.decoder import Hypotheses
from wildread.recognition.orientation import readable

UNFITTED = {
    "base": 0.0,
    "share": 0.5,
    "fit": 0.5,
    "searched": 0.0,
    "bonus": 0.0,
    "length": 0.0,
    "layout": 0.5,
}


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-5), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def features(hypotheses: Hypotheses) -> dict[str, float]:
    best = hypotheses.ranked[0]
    words = best.text.count(" ") + 1
    return {
        "base": 1.0,
        "share": log_odds(hypotheses.posterior),
        "fit": log_odds(math.exp(best.log_prob)),
        "searched": float(hypotheses.searched),
        "bonus": best.lm_score / words,
        "length": math.log(min(max(len(best.text), 1), 8)),
        "layout": readable(hypotheses.outputs[0]),
    }


def confidence(hypotheses: Hypotheses, weights: Mapping[str, float]) -> float:
    measured = features(hypotheses)
    return 1 / (1 + math.exp(-sum(weight * measured[name] for name, weight in weights.items())))


def rival_confidences(best_confidence: float, gaps: list[float]) -> list[float]:
    """For texts that score `gaps` nats under the best. Together they never exceed the doubt left."""
    weights = [math.exp(-max(gap, 0)) for gap in gaps]
    scale = min(best_confidence, (1 - best_confidence) / (sum(weights) + 1e-12))
    return [weight * scale for weight in weights]
