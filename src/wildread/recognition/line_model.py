"""One pass of the line recogniser over a crop, cut into spans that can each be judged alone."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wildread.backends.base import Backend
from wildread.imaging.crop import Crop
from wildread.imaging.lines import FRAME_WIDTH, MARGIN, prepare_line
from wildread.imaging.prepare import Orientation, Pixels
from wildread.modelzoo.configs import LineConfig
from wildread.recognition.model import CtcModel, ModelOutput
from wildread.text.alphabet import BLANK
from wildread.text.ctc import Table

_SURE_SPACE = 0.9
_UPRIGHT = np.eye(len(Orientation))[Orientation.UPRIGHT]


class Span(NamedTuple):
    """One word of the likeliest path, or several where the spaces between them are in doubt."""

    text: str
    peaks: list[int]
    """A frame for each character."""
    chances: list[float]
    """For each character, that it is right and nothing is missing after it."""
    start: int
    stop: int
    """Its frames, which reach to the spaces around it."""


class LineOutput(NamedTuple):
    crop: Crop
    ink: Pixels
    """The prepared image."""
    frames: Table
    """Probabilities."""
    spans: list[Span]

    @property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    def along(self, columns: Iterable[float]) -> list[float]:
        """From columns of `ink` to shares of the crop's width."""
        width = self.ink.shape[1] - 2 * MARGIN
        return [min(max((column - MARGIN) / width, 0), 1) for column in columns]


class LineModel(CtcModel):
    def __init__(self, backend: Backend, config: LineConfig, letters: Collection[str] | None = None) -> None:
        super().__init__(config.characters, letters)
        self.backend, self.space = backend, self.alphabet.index.get(" ", -1)

    def read(self, crop: Crop) -> LineOutput:
        return self.read_all([crop])[0]

    def read_all(self, crops: Sequence[Crop]) -> list[LineOutput]:
        inks = [prepare_line(crop.pixels) for crop in crops]
        tables = (self.probabilities(logs) for (logs,) in self.backend.run_each("lines", inks, ["frames"]))
        return [LineOutput(*each, self.spans(each[2])) for each in zip(crops, inks, tables, strict=True)]

    def run(self, crops: Sequence[Crop]) -> list[ModelOutput]:
        return list(map(self.output, self.read_all(crops)))

    def output(self, line: LineOutput) -> ModelOutput:
        """As the decoder takes it, to search under a constraint."""
        cells = [(line.crop, share) for share in line.along(range(0, line.ink.shape[1], FRAME_WIDTH))]
        return ModelOutput(line.crop, line.frames, self.case.merge(line.frames), cells, _UPRIGHT)

    def spans(self, frames: Table) -> list[Span]:
        classes, peaks, chances = _best_path_chances(frames, self.space)
        breaks = [n for n, number in enumerate(classes) if number == self.space and chances[n] >= _SURE_SPACE]
        spans = []
        for before, after in itertools.pairwise([-1, *breaks, len(classes)]):
            inked = [n for n in range(before + 1, after) if classes[n] != self.space]
            if inked:
                part = slice(inked[0], inked[-1] + 1)
                start, stop = (
                    peaks[before] + 1 if before >= 0 else 0,
                    peaks[after] if after < len(peaks) else len(frames),
                )
                own = chances[part]
                own[-1] *= min(chances[part.stop : after + 1], default=1)
                spans.append(Span(self.alphabet.decode(classes[part]), peaks[part], own, start, stop))
        return spans

    def frames_of(self, line: LineOutput, spans: Sequence[Span]) -> Table:
        """Of neighbouring spans. A space before or after them counts as a blank."""
        frames = line.frames[spans[0].start : spans[-1].stop].copy()
        if self.space > 0:
            for end in (frames[: spans[0].peaks[0] - spans[0].start], frames[spans[-1].peaks[-1] - spans[0].start :]):
                end[:, BLANK] += end[:, self.space]
                end[:, self.space] = 0
        return frames


def _best_path_chances(frames: Table, space: int) -> tuple[list[int], list[int], list[float]]:
    """The likeliest path's classes and peaks, and for each character about the chance that no other path differs there.

    That takes a few array operations for a line, where CTC's forward algorithm takes a few for each frame.
    """
    best, times = frames.argmax(1), np.arange(len(frames))
    before, after = np.concatenate([[BLANK], best[:-1]]), np.concatenate([best[1:], [BLANK]])
    inked = best != BLANK
    if not (starts := np.flatnonzero(inked & (best != before))).size:
        return [], [], []
    classes, owners = best[starts], (starts.searchsorted(times, "right") - 1).clip(0)

    # A frame spells the same text if it is a blank, or only widens a neighbour or a space.
    blanks, own = frames[:, BLANK], frames[times, best] * inked
    twins = before == after
    harmless = blanks + own + (frames[times, before] * ((before != best) & (before != BLANK) & ~twins))
    harmless += frames[times, after] * ((after != best) & (after != BLANK) & ~twins)
    by_a_space = (classes[owners] == space) | (times < starts[0]) | (np.append(classes, space)[owners + 1] == space)
    harmless += frames[:, space] * (by_a_space & (best != space) & (before != space) & (after != space) & (space > 0))
    harmless = harmless.clip(1e-9, 1)
    unchanged = np.exp(np.bincount(owners, np.log(harmless)))
    absent = np.exp(np.bincount(owners, np.log((1 - own / harmless).clip(1e-9))))
    strongest = np.lexsort((-own, owners))
    peaks = strongest[owners[strongest].searchsorted(np.arange(len(classes)))]
    return classes.tolist(), peaks.tolist(), (unchanged * (1 - absent)).tolist()
