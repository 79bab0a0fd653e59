"""Read a crop, and collect what the network did in each pass over it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wildread.evaluation.protocols import Protocol
from wildread.imaging.load import ImageLike, name_of
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.modelzoo.configs import STRTransConfig, VSTConfig
from wildread.reader import Reader, load_crop
from wildread.recognition.model import ModelOutput
from wildread.recognition.stitching import windows_of
from wildread.results import Reading
from wildread.text.alphabet import BLANK
from wildread.text.ctc import Table

MOST_PASSES = 16
"""Enough for a line of about 200 characters."""
_ALIGNERS = {"A1": "primary_attention", "A2": "secondary_attention"}


@dataclass(frozen=True)
class Pass:
    """One run of the network. Places are (x, y) from -1 to 1, between the outer edges of `pixels`."""

    pixels: Pixels
    """The part of the crop that it was shown, turned as it was read."""
    text: str
    """What the paper's head reads there by itself."""
    attention: dict[str, Table]
    """For "A1" and "A2", or "decoder": a map (row, column) for each character of `text`, then for the end mark."""
    control_points: Table | None = None
    """TPS++'s (row, column, 2)."""
    sampling_grid: Table | None = None
    """Where TPS++ reads each cell of its output, (row, column, 2). The decoder's maps lie on that output."""


@dataclass(frozen=True)
class Explanation:
    pixels: Pixels
    reading: Reading
    passes: list[Pass]
    """One for a word, one a row, or one for each window of a long line. A blank crop has none."""
    note: str | None = None


class Explainer:
    """Takes `Reader`'s arguments of the same names, and always runs on the CPU."""

    def __init__(
        self,
        model: str | os.PathLike[str] = "vst",
        *,
        prior: bool = True,
        rotate: bool = True,
        languages: Iterable[str] | None = None,
    ) -> None:
        self._reader = Reader(model, prior=prior, rotate=rotate, languages=languages)
        self._recogniser = self._reader.recogniser

    def explain(self, image: ImageLike, name: str | None = None) -> Explanation:
        pixels, model = load_crop(image, name or name_of(image)), self._recogniser.model
        (hypotheses,) = self._recogniser.recognise([pixels])
        (reading,) = self._reader.cascade.read([pixels])
        if not hypotheses:
            return Explanation(pixels, reading, [], "the crop is blank or tiny, so the network was not run")
        rows = {id(row): row for row, _ in hypotheses.outputs[0].cells}.values()
        windows = [window for row in rows for window in windows_of(row, model.buckets[-1].max_aspect).values()]
        note = f"only the first {MOST_PASSES} of {len(windows)} passes are shown" if windows[MOST_PASSES:] else None
        return Explanation(pixels, reading, [self._pass(output) for output in model.run(windows[:MOST_PASSES])], note)

    def attack(self, clean: Explanation, budget: int) -> Explanation:
        """Of the same crop, changed by at most `budget` grey levels so that it reads as other letters. Needs torch."""
        from wildread.evaluation.attack import open_attacker

        plain = (Protocol.P36 if Protocol.P36.normalise(clean.reading.text) else Protocol.EXACT).normalise
        worst = open_attacker(self._reader)(clean.pixels, lambda text: plain(text) == plain(clean.reading.text), budget)
        return self.explain(worst.pixels)

    def _pass(self, output: ModelOutput) -> Pass:
        model, network, pixels = self._recogniser.model, self._recogniser.model.config, output.crop.pixels
        image, text = prepare(pixels, choose_bucket(pixels, model.buckets)), model.head_reading(output) or ""
        if isinstance(network, VSTConfig):
            aligners = list(_ALIGNERS)[: network.aligner + bool(network.interaction_layers)]
            maps = (
                model.backend.run("encoder", {"images": image[None]}, [_ALIGNERS[a] for a in aligners])
                if aligners
                else []
            )
            return Pass(pixels, text, {name: m[0, : len(text) + 1] for name, m in zip(aligners, maps, strict=True)})

        assert isinstance(network, STRTransConfig) and output.memory is not None
        tokens = np.array([[BLANK, *model.alphabet.encode(text)][: network.slots]], np.int64)
        weights = model.decode(output.memory, tokens, "attention")
        rows, _ = network.feature_size(*image.shape[:2])
        attention = {"decoder": weights.reshape(tokens.size, rows, -1)}
        if not network.rectify:
            return Pass(pixels, text, attention)
        (points,), (grid,) = model.backend.run("encoder", {"images": image[None]}, ["control_points", "sampling_grid"])
        return Pass(pixels, text, attention, points.reshape(network.tps.rows, -1, 2), grid)
