import numpy as np
import pytest

from wildread.export.calibration import Trial, fit_confidence


def trials_for(true, count=8000):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(count, len(true)))
    right = rng.random(count) < 1 / (1 + np.exp(-rows @ list(true.values())))
    return [Trial(dict(zip(true, row, strict=True)), each) for row, each in zip(rows, right, strict=True)]


def test_the_fit_recovers_true_weights():
    true = {"a": 0.5, "b": 2, "c": -1}
    assert fit_confidence(trials_for(true), dict.fromkeys(true, 0)) == pytest.approx(true, abs=0.1)


def test_a_refit_from_few_trials_stays_near_the_earlier_fit():
    def refit(count):
        return fit_confidence([Trial({"base": 1}, n % 2 == 0) for n in range(count)], {"base": 0}, {"base": 3})["base"]

    assert refit(0) == 3
    assert refit(4) > 2.9
    assert abs(refit(4000)) < 0.1
