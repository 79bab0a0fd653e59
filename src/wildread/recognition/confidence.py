"""The chance that a reading is right: the features of its logistic model, and its rivals' chances."""

import math

from wildread.logistic import log_odds
from wildread.recognition.decoder import Hypotheses
from wildread.recognition.orientation import readable

UNFITTED = {"base": 0.0, "share": 0.5, "fit": 0.5, "searched": 0.0, "bonus": 0.0, "length": 0.0, "layout": 0.5}
"""The weights of `features`, by their stored names: "share" is the posterior, and "bonus" the prior's score."""
_MOST_BONUS = 5.0
"""Over any word's. A tuned model's usual formats get more, though a misreading mostly has one of them too."""


def features(hypotheses: Hypotheses) -> dict[str, float]:
    best = hypotheses.ranked[0]
    words = best.text.count(" ") + 1
    return {
        "base": 1.0,
        "share": log_odds(hypotheses.posterior),
        "fit": log_odds(math.exp(best.log_prob)),
        "searched": float(hypotheses.searched),
        "bonus": min(best.lm_score / words, _MOST_BONUS),
        "length": math.log(min(max(len(best.text), 1), 8)),
        "layout": readable(hypotheses.outputs[0]),
    }


def rival_confidences(best_confidence: float, gaps: list[float]) -> list[float]:
    """For texts that score `gaps` nats under the best. Together they never exceed the doubt left."""
    weights = [math.exp(-max(gap, 0)) for gap in gaps]
    scale = min(best_confidence, (1 - best_confidence) / (sum(weights) + 1e-12))
    return [weight * scale for weight in weights]
