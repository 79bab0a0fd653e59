"""Fit the weights that turn signs of doubt into the chance of being right."""

from collections.abc import Mapping, Sequence

import numpy as np

from wildread.recognition.confidence import UNFITTED, features
from wildread.recognition.recogniser import TextRecogniser
from wildread.text.ctc import Table
from wildread.training.tasks.recognition.validation import ValidationSet

_STIFFNESS, _REFIT_STIFFNESS = 2.0, 20.0
"""How hard the weights are held to unfitted ones, or to an earlier fit. It matters when examples are few."""


def calibrate(
    pipeline: TextRecogniser, sets: Sequence[ValidationSet], earlier: Mapping[str, float] | None = None
) -> dict[str, float]:
    """The drawn crops together count for no more than the real ones, where there are any."""
    real, synthetic = (sum(len(each.samples) for each in sets if each.synthetic is kind) for kind in (False, True))
    rows, right, counts = [], [], []
    for each in sets:
        for sample in each.samples:
            if (judged := pipeline.judge(sample.image)) and (text := judged[0].ranked[0].text):
                rows.append([features(judged[0])[name] for name in UNFITTED])
                right.append(each.protocol.normalise(text).lower() == each.protocol.normalise(sample.text).lower())
                counts.append(min(real / synthetic, 1) if each.synthetic and real else 1)
    start = np.array([(earlier or UNFITTED).get(name, 0) for name in UNFITTED])
    stiffness = _REFIT_STIFFNESS if earlier else _STIFFNESS
    weights = fit_logistic(np.reshape(rows, (-1, len(UNFITTED))), np.array(right), start, np.array(counts), stiffness)
    return {name: round(weight, 4) for name, weight in zip(UNFITTED, weights.tolist(), strict=True)}


def fit_logistic(
    rows: Table, right: Table, start: Table, counts: Table | float = 1, stiffness: float = _STIFFNESS
) -> Table:
    """Ridge logistic regression. Each step uses a bound on the curvature, so none can overshoot."""
    weighted = rows.T * counts
    step = np.linalg.inv(weighted @ rows / 4 + stiffness * np.eye(len(start)))
    weights = start
    for _ in range(500):
        chances = (1 + np.tanh(rows @ weights / 2)) / 2
        weights = weights - step @ (weighted @ (chances - right) + stiffness * (weights - start))
    return weights
