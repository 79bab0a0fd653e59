"""Fit the weights that turn a result's features into its chance of being right."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

_STIFFNESS, _REFIT_STIFFNESS = 2.0, 20.0
"""How hard the weights are held to unfitted ones, or to an earlier fit. It matters when trials are few."""


class Trial(NamedTuple):
    """One result on validation data."""

    features: Mapping[str, float]
    right: bool
    weight: float = 1


def fit_confidence(
    trials: Iterable[Trial], unfitted: Mapping[str, float], earlier: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Ridge logistic regression. Each step uses a bound on the curvature, so none can overshoot."""
    table = [[*(trial.features[name] for name in unfitted), trial.right, trial.weight] for trial in trials]
    columns = np.reshape(table, (-1, len(unfitted) + 2)).T
    features, right, weighted = columns[:-2], columns[-2], columns[:-2] * columns[-1]
    weights = start = np.array([(earlier or unfitted).get(name, 0) for name in unfitted])
    stiffness = _REFIT_STIFFNESS if earlier else _STIFFNESS
    step = np.linalg.inv(weighted @ features.T / 4 + stiffness * np.eye(len(start)))
    for _ in range(500):
        chances = (1 + np.tanh(weights @ features / 2)) / 2
        weights = weights - step @ (weighted @ (chances - right) + stiffness * (weights - start))
    return {name: round(weight, 4) for name, weight in zip(unfitted, weights.tolist(), strict=True)}
