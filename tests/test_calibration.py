import numpy as np
import pytest
from helpers import draw

from wildread import Reader
from wildread.export.calibration import Trial, fit_confidence
from wildread.export.search import climb
from wildread.imaging.prepare import Orientation
from wildread.modelzoo.folder import ModelFolder
from wildread.recognition import confidence
from wildread.spotting import regions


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


@pytest.mark.parametrize("earlier", [None, {"base": 1, "a": -2, "b": 1, "c": 1}])
def test_only_the_base_and_an_unsigned_weight_can_change_sign(earlier):
    trials = trials_for({"base": 1, "a": -1, "b": 1, "c": -1, "d": 1.5})
    fitted = fit_confidence(trials, {"base": -1, "a": 0.5, "b": -0.5, "c": 0, "d": 0.5}, earlier)
    assert (fitted["a"], fitted["b"]) == (0, 0)
    assert fitted["base"] > 0 > fitted["c"]
    if not earlier:  # the rest are the best fit without those two, not a free fit that was clipped
        rest = fit_confidence(trials, {"base": -1, "c": 0, "d": 0.5})
        assert {name: fitted[name] for name in rest} == pytest.approx(rest, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "unfitted"),
    [("vst", confidence.UNFITTED), ("strtrans", confidence.UNFITTED), ("detector", regions.UNFITTED)],
)
def test_the_shipped_weights_have_their_signs(model, unfitted):
    for weights in ModelFolder(model).calibration.values():
        assert [name for name in weights if name != "base" and weights[name] * unfitted.get(name, 0) < 0] == []


@pytest.mark.parametrize("model", ["vst", "strtrans"])
def test_a_reading_is_not_sure_if_its_text_seems_upside_down(model):
    recogniser, pixels = Reader(model, rotate=False).recogniser, np.asarray(draw("uado"))
    (hypotheses,) = recogniser.recognise([pixels])
    chances = []
    for orientation in (Orientation.UPRIGHT, Orientation.UPSIDE_DOWN):
        hypotheses.outputs[0].orientation = np.eye(len(Orientation))[orientation]
        chances.append(recogniser.reading(pixels, hypotheses, None).confidence)
    assert chances[0] > 0.5 > chances[1]


def test_a_search_moves_the_settings_that_gain_and_leaves_the_rest():
    def score(settings):
        return -abs(settings["low"] - 0.3) - abs(settings["high"] - 0.7) + 0.01 * settings["noise"]

    start = {"low": 0.5, "high": 0.5, "noise": 0.5}
    assert climb(score, start, dict.fromkeys(start, 0.1), 0.05) == {"low": 0.3, "high": 0.7, "noise": 0.5}
