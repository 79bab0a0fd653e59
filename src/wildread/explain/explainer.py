"""Read a crop, and collect what the network did in each pass over it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wildread.errors import ImageError
from wildread.imaging.geometry import Patch
from wildread.imaging.load import ImageLike, load_image, name_of
from wildread.imaging.prepare import Pixels, choose_bucket, prepare
from wildread.reader import Reader
from wildread.results import Reading
from wildread.runtime.backend import Backend, OnnxBackend
from wildread.runtime.folder import ModelFolder
from wildread.runtime.lines import look_along
from wildread.runtime.looks import Look, Viewer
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

    def __init__(self, model: str | os.PathLike[str] = "vst", *, prior: bool = True, rotate: bool = True) -> None:
        self._pipeline = Reader(model, prior=prior, rotate=rotate).crop_pipeline
        self._network = ModelFolder(model).network

    def explain(self, image: ImageLike, name: str | None = None) -> Explanation:
        pixels = load_image(image, name)
        try:
            reading, judged = self._pipeline.read(pixels), self._pipeline.judge(pixels)
        except ImageError as error:
            raise ImageError(f"{name or name_of(image)}: {error}") from None
        if not judged:
            return Explanation(pixels, reading, [], "the crop is blank or tiny, so the network was not run")
        recorder = _Recorder(self._pipeline.viewer.backend, self._network)
        for row in {id(row): row for row, _ in judged[0].looks[0].cells}.values():
            look_along(recorder, row)
        looks = recorder.looks
        note = f"only the first {MOST_PASSES} of {len(looks)} passes are shown" if looks[MOST_PASSES:] else None
        return Explanation(pixels, reading, [self._pass(look) for look in looks[:MOST_PASSES]], note)

    def _pass(self, look: Look) -> Pass:
        viewer, network, pixels = self._pipeline.viewer, self._network, look.patch.pixels
        image, text = prepare(pixels, choose_bucket(pixels, viewer.buckets)), viewer.head_reading(look) or ""
        if look.memory is None:
            aligners = list(_ALIGNERS)[: network["aligner"] + bool(network["interaction_layers"])]
            maps = viewer.backend.encode(image, [_ALIGNERS[name] for name in aligners]) if aligners else []
            return Pass(pixels, text, {name: m[: len(text) + 1] for name, m in zip(aligners, maps, strict=True)})

        assert isinstance(viewer.backend, OnnxBackend)
        tokens = np.array([[BLANK, *viewer.alphabet.encode(text)][: network["slots"]]], np.int64)
        (weights,) = viewer.backend.session("decoder").run(
            ["attention"], {"memory": look.memory[None], "tokens": tokens}
        )
        rows = len(image)
        for _, stride, *_ in network["stages"]:
            rows = -(-rows // stride)
        attention = {"decoder": weights.reshape(tokens.size, rows, -1)}
        if not network["rectify"]:
            return Pass(pixels, text, attention)
        points, grid = viewer.backend.encode(image, ["control_points", "sampling_grid"])
        return Pass(pixels, text, attention, points.reshape(network["tps"]["rows"], -1, 2), grid)


class _Recorder(Viewer):
    """Keeps its looks, which a long line otherwise joins into one."""

    def __init__(self, backend: Backend, network: Mapping[str, Any]) -> None:
        super().__init__(backend, network)
        self.looks: list[Look] = []

    def look(self, patch: Patch) -> Look:
        self.looks.append(super().look(patch))
        return self.looks[-1]
