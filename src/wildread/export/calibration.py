"""Fit the weights that turn a result's features into its chance of being right."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from wildread.text.ctc import Table

_STIFFNESS, _REFIT_STIFFNESS = 2.0, 20.0
"""How hard the weights are held to unfitted ones, or to an earlier fit. It matters when trials are few."""
_CHOICE_STIFFNESS = 5.0


class Trial(NamedTuple):
    """One result on validation data."""

    features: Mapping[str, float]
    right: bool
    weight: float = 1


def fit_confidence(
    trials: Iterable[Trial], unfitted: Mapping[str, float], earlier: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Ridge logistic regression, in which no weight but `base` takes the opposite sign to its unfitted one.

    A feature that seldom varies on validation data could otherwise come to mean the opposite of what it does.
    """
    table = [[*(trial.features[name] for name in unfitted), trial.right, trial.weight] for trial in trials]
    columns = np.reshape(table, (-1, len(unfitted) + 2)).T
    features, right, weighted = columns[:-2], columns[-2], columns[:-2] * columns[-1]
    start = np.array([(earlier or unfitted).get(name, 0) for name in unfitted])
    stiffness = _REFIT_STIFFNESS if earlier else _STIFFNESS
    signs = np.array([0 if name == "base" else np.sign(weight) for name, weight in unfitted.items()])
    curvature = weighted @ features.T / 4 + stiffness * np.eye(len(start))  # a bound, so that no step overshoots
    weights = start = np.where(start * signs < 0, list(unfitted.values()), start)
    for _ in range(500):
        chances = (1 + np.tanh(weights @ features / 2)) / 2
        gradient = weighted @ (chances - right) + stiffness * (weights - start)
        free = (weights != 0) | (gradient * signs <= 0)  # the rest are held at zero
        step = np.zeros(len(start))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        weights = np.where((weights - step) * signs < 0, 0, weights - step)
    return {name: round(weight, 4) for name, weight in zip(unfitted, weights.tolist(), strict=True)}


def fit_choice(choices: Iterable[tuple[Table, list[bool]]], unfitted: Mapping[str, float]) -> dict[str, float]:
    """The weights under which a softmax most often picks a right row. A choice is rows of features, and which are."""
    telling = [(features, right) for features, right in choices if any(right) and not all(right)]
    weights = start = np.array(list(unfitted.values()))
    if telling:
        rows, right = (np.concatenate(parts) for parts in zip(*telling, strict=True))
        owners = np.repeat(range(len(telling)), [len(each) for _, each in telling])
        rows = rows - (np.array([features.mean(0) for features, _ in telling]))[owners]
        for _ in range(200):  # Newton's steps, halved
            odds = np.exp((rows @ weights).clip(-50, 50))
            said, meant = (each / np.bincount(owners, each)[owners] for each in (odds, odds * right))
            means = np.stack([np.bincount(owners, said * column) for column in rows.T], 1)
            curvature = (rows.T * said) @ rows - means.T @ means + _CHOICE_STIFFNESS * np.eye(len(start))
            slope = rows.T @ (said - meant) + _CHOICE_STIFFNESS * (weights - start)
            weights = weights - np.linalg.solve(curvature, slope) / 2
    return {name: round(weight, 4) for name, weight in zip(unfitted, weights.tolist(), strict=True)}
