"""The parts of reading a line, on made-up frames."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import draw

from wildread.data.rng import Rng
from wildread.export.calibration import fit_choice
from wildread.imaging.lines import FRAME_WIDTH, MARGIN, prepare_line
from wildread.modelzoo.folder import ModelFolder
from wildread.modelzoo.presets import LINES
from wildread.recognition.line_model import LineModel
from wildread.recognition.weighing import CHOICE, Priors, candidates
from wildread.text.ctc import best_path, log_likelihoods
from wildread.training.tasks.lines.batches import ROW_WIDTH, LineBatch, line_batches, line_losses
from wildread.training.tasks.lines.data import LineSample
from wildread.training.tasks.recognition.loss import Omissions

MODEL = LineModel(None, LINES)


def frames_of(*cells):
    """Each cell is a sure character, or the chances of some. Two blanks follow it."""
    rows = [row for cell in cells for row in ({cell: 1} if isinstance(cell, str) else cell, {}, {})]
    frames = np.full((len(rows), LINES.classes), 1e-9)
    for frame, row in zip(frames, rows, strict=True):
        frame[MODEL.alphabet.encode(row)] = list(row.values())
        frame[0] = max(1 - sum(row.values()), 1e-9)
    return frames


def test_a_line_parts_at_its_sure_spaces_only():
    spans = MODEL.spans(frames_of(*" I do", {" ": 0.6}, *"not go "))
    assert [span.text for span in spans] == ["I", "do not", "go"]
    assert [round(math.prod(span.chances), 3) for span in spans] == [1, 0.6, 1]
    assert spans[0].peaks == [3] and spans[1].start > spans[0].stop
    assert MODEL.spans(frames_of({})) == MODEL.spans(frames_of(" ")) == []


def test_a_mark_that_may_be_missing_counts_against_its_word():
    (span,) = MODEL.spans(frames_of("4", "5", {".": 0.3}, "2"))
    assert (span.text, round(math.prod(span.chances), 3)) == ("452", 0.7)


def test_a_words_quick_chance_is_near_its_exact_probability():
    rng = np.random.default_rng(0)
    for _ in range(200):
        logs = np.log(frames_of(*rng.choice(list("ablo01."), rng.integers(1, 8))) + 1e-9)
        some = [0, *MODEL.alphabet.encode("ablo01.")]
        logs[:, some] = np.maximum(logs[:, some], rng.normal(-8, 2, (len(logs), len(some))))
        frames = np.exp(logs) / np.exp(logs).sum(1, keepdims=True)
        (span,) = MODEL.spans(frames)
        assert MODEL.alphabet.encode(span.text) == best_path(frames)[0]
        assert math.prod(span.chances) == pytest.approx(
            np.exp(log_likelihoods(frames, [best_path(frames)[0]])[0]), abs=0.03
        )


def test_a_word_keeps_to_one_script():
    weighed = candidates(MODEL, frames_of("д", "o", "л", {"r": 0.7, "г": 0.3}), Priors(None, None))
    assert MODEL.written(weighed.texts[weighed.posteriors(CHOICE).argmax()]) == "долг"


def test_barred_letters_are_never_read_and_leave_their_doubt():
    frames = LineModel(None, LINES, "abc").probabilities(np.log(frames_of({"ą": 0.8, "a": 0.2}, "5")))
    weighed = candidates(MODEL, frames, Priors(None, None))
    assert weighed.texts[0] == "a5" and math.exp(weighed.features[0, 0]) == pytest.approx(0.2)


def test_the_choice_learns_which_feature_to_trust():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 3, 2))
    rights = (rows @ [2, -1] + rng.gumbel(size=(600, 3))).argmax(1)
    fitted = fit_choice(
        [(r, [n == right for n in range(3)]) for r, right in zip(rows, rights, strict=True)], {"a": 0, "b": 0}
    )
    assert list(fitted.values()) == pytest.approx([2, -1], abs=0.3)


def test_ink_is_above_zero_whatever_its_colour_and_the_light():
    dark = np.asarray(draw("a line of some length, to see the light change"))
    shaded = (dark * np.linspace(0.5, 1, dark.shape[1])[:, None]).astype(np.uint8)
    plain = prepare_line(dark)
    assert plain.max() > -plain.min() and not plain[:, :MARGIN].any()
    assert np.allclose(prepare_line(255 - dark), plain, atol=0.05)
    assert np.corrcoef(prepare_line(shaded).ravel(), plain.ravel())[0, 1] > 0.98


def test_packed_lines_account_for_every_frame_and_label():
    rng = Rng(0)
    samples = (
        LineSample(np.asarray(draw("ab " * n + "c")), "ab " * n + "c") for n in iter(lambda: rng.randrange(12), -1)
    )
    batch = next(line_batches(samples, MODEL.alphabet, 3, rng))
    assert batch.lines[:, 0].sum() == 3 * ROW_WIDTH // FRAME_WIDTH
    texts = [MODEL.alphabet.decode(part.tolist()) for part in batch.targets.split(batch.lines[:, 1].tolist())]
    assert len(texts) > 6 and all(text == "ab " * (len(text) // 3) + "c" for text in texts)


@pytest.mark.parametrize(
    ("label", "flags", "free"),
    [("é b.", (1, 1, 1), True), ("éb.", (1, 1, 1), False), ("éb.", (0, 1, 1), True), ("éb", (0, 1, 1), False),
     ("éb", (1, 0, 1), True), ("e b.", (1, 1, 1), False), ("e b.", (1, 1, 0), True)],
)  # fmt: skip
def test_a_label_is_forgiven_only_what_its_set_leaves_out(label, flags, free):
    frames = torch.from_numpy(frames_of(*"é b.")).float().log()[None]
    batch = LineBatch(None, torch.tensor(MODEL.alphabet.encode(label)), torch.tensor([[12, len(label), *flags]]), None)
    loss = line_losses(frames, batch, Omissions.of(LINES.characters))["ctc"]
    assert loss < 1e-3 if free else loss > 1


def test_the_stages_must_make_a_frame_of_four_columns():
    with pytest.raises(ValueError, match="multiply to 4"):
        replace(LINES, stages=(LINES.stages[0],) * 3)


def test_the_preset_is_the_shipped_network():
    assert ModelFolder("lines").network == LINES
