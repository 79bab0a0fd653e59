"""Fit the weights that turn signs of doubt into the chance of being right."""

from collections.abc import Sequence

import numpy as np

from wildread.runtime.confidence import UNFITTED, signs
from wildread.runtime.pipeline import CropPipeline
from wildread.text.ctc import Table
from wildread.training.validation import ValidationSet

_STIFFNESS = 2.0
"""How hard the weights are held to the unfitted ones, which matters when there are few examples."""


def calibrate(pipeline: CropPipeline, sets: Sequence[ValidationSet]) -> dict[str, float]:
    rows, right = [], []
    for _, protocol, samples, _ in sets:
        for sample in samples:
            if (judged := pipeline.judge(sample.image)) and (text := judged[0].ranked[0].text):
                rows.append([signs(judged[0])[name] for name in UNFITTED])
                right.append(protocol.normalise(text).lower() == protocol.normalise(sample.text).lower())
    weights = fit_logistic(np.reshape(rows, (-1, len(UNFITTED))), np.array(right), np.array(list(UNFITTED.values())))
    return {name: round(weight, 4) for name, weight in zip(UNFITTED, weights.tolist(), strict=True)}


def fit_logistic(rows: Table, right: Table, start: Table) -> Table:
    """Ridge logistic regression. Each step uses a bound on the curvature, so none can overshoot."""
    step = np.linalg.inv(rows.T @ rows / 4 + _STIFFNESS * np.eye(len(start)))
    weights = start
    for _ in range(500):
        chances = (1 + np.tanh(rows @ weights / 2)) / 2
        weights = weights - step @ (rows.T @ (chances - right) + _STIFFNESS * (weights - start))
    return weights
