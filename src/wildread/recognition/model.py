"""One pass of the network over each of some crops, and what each head makes of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from wildread.backends.base import Backend
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation, choose_bucket, prepare
from wildread.imaging.rectify import Fiducials
from wildread.modelzoo.configs import RecogniserConfig, STRTransConfig, VSTConfig
from wildread.text.alphabet import BLANK, Alphabet
from wildread.text.case import CaseFolder
from wildread.text.ctc import Table, best_path
from wildread.text.scripts import SCRIPTS, restore_scripts, script_of


@dataclass
class ModelOutput:
    """All tables hold probabilities."""

    crop: Crop
    frames: Table
    folded: Table
    """`frames` without letter case."""
    cells: list[tuple[Crop, float]]
    """For each frame, the row of text that it is in, and how far along."""
    orientation: Table
    slots: Table | None = None
    """The paper's head's reading. A line joined from several passes has none."""
    memory: Table | None = None
    """What STRTrans's decoder reads from."""
    band: Fiducials | None = None

    def __post_init__(self) -> None:
        classes, peaks = best_path(self.folded)
        self.spelt = classes
        """What the likeliest path spells."""
        self.peaks = {tuple(classes): peaks}
        """The alignments that have been worked out, by their classes."""

    @property
    def decidedness(self) -> float:
        """The log-probability of the likeliest path."""
        return float(np.log(self.folded.max(1)).sum())


class CtcModel:
    """What the decoder needs of any network. If `letters` are given, it reads no other letter."""

    def __init__(self, characters: str, letters: Collection[str] | None = None) -> None:
        self.alphabet = Alphabet(characters)
        self.case = CaseFolder(self.alphabet)
        self.scripts = SCRIPTS if letters is None else set(map(script_of, letters))
        self._barred = self.alphabet.letters_outside(letters) if letters else []

    def probabilities(self, logs: Table) -> Table:
        """A barred letter's share goes to no other, so that a text with one stays unsure."""
        table = np.exp(logs)
        if self._barred:
            table[..., self._barred] = 1e-12
        return table

    def written(self, text: str) -> str:
        """From the alphabet's classes to the letters of each word's own script."""
        if not self.alphabet.shares_classes:
            return text
        return " ".join(restore_scripts(text.split(" "), allowed=self.scripts))

    def head_reading(self, output: ModelOutput) -> str | None:
        return None

    def head_scores(self, output: ModelOutput, texts: Sequence[str]) -> Table | None:
        return None

    def run(self, crops: Sequence[Crop]) -> list[ModelOutput]:
        raise NotImplementedError


class RecognitionModel(CtcModel):
    """Shows crops to one of the papers' networks, and hides which heads it has."""

    def __init__(self, backend: Backend, config: RecogniserConfig, letters: Collection[str] | None = None) -> None:
        super().__init__(config.characters, letters)
        self.backend, self.config = backend, config
        self.buckets, self.has_orientation_head, self._slots = config.buckets, config.layout_head, config.slots
        wanted = {
            "frames": config.ctc_head,
            "layout": config.layout_head,
            "slots": isinstance(config, VSTConfig) and config.aligner,
            "band": config.band_head,
            "memory": isinstance(config, STRTransConfig),
        }
        self.heads = [name for name, present in wanted.items() if present]

    def run(self, crops: Sequence[Crop]) -> list[ModelOutput]:
        images = [prepare(crop.pixels, choose_bucket(crop.pixels, self.buckets)) for crop in crops]
        results = self.backend.run_each("encoder", images, self.heads)
        return [
            self._output(crop, dict(zip(self.heads, tables, strict=True)))
            for crop, tables in zip(crops, results, strict=True)
        ]

    def decode(self, memory: Table, tokens: Table, output: str = "slots") -> Table:
        """STRTrans's log-probabilities (text, slot, class). A batch is the texts of one crop, and no other's."""
        inputs = {"memory": np.repeat(memory[None], len(tokens), 0), "tokens": tokens}
        return self.backend.run("decoder", inputs, [output])[0]

    def _output(self, crop: Crop, outputs: dict[str, Table]) -> ModelOutput:
        memory, band = outputs.pop("memory", None), outputs.pop("band", None)
        tables = {
            name: np.exp(logs) if name == "layout" else self.probabilities(logs) for name, logs in outputs.items()
        }
        slots = tables.get("slots")
        if memory is not None:
            slots = self._decode_greedily(memory, best_path(tables["frames"])[0] if "frames" in tables else [])
        frames = tables["frames"] if "frames" in tables else _as_frames(slots)
        cells = [(crop, (frame + 0.5) / len(frames)) for frame in range(len(frames))]
        orientation = tables["layout"] if self.has_orientation_head else np.eye(len(Orientation))[Orientation.UPRIGHT]
        return ModelOutput(crop, frames, self.case.merge(frames), cells, orientation, slots, memory, band)

    def _decode_greedily(self, memory: Table, draft: list[int]) -> Table:
        """The draft only saves passes: one pass confirms all of it that the decoder would have chosen anyway."""
        tokens, slot = [BLANK, *draft][: self._slots], 0
        while True:
            slots = self.decode(memory, np.array([tokens], np.int64))[0]
            best = slots.argmax(1).tolist()
            while tokens[slot + 1 : slot + 2] == [best[slot]]:
                slot += 1
            if best[slot] == BLANK or slot + 1 == self._slots:
                return np.exp(slots[: slot + 1])
            tokens[slot + 1 : slot + 2] = [best[slot]]
            slot += 1

    def head_reading(self, output: ModelOutput) -> str | None:
        """The text that the paper's head reads by itself."""
        if output.slots is None:
            return None
        best = [*output.slots.argmax(1).tolist(), BLANK]
        return self.alphabet.decode(best[: best.index(BLANK)])

    def head_scores(self, output: ModelOutput, texts: Sequence[str]) -> Table | None:
        """The paper's head's log-probability of each case-folded text, as far as its slots reach."""
        if output.slots is None:
            return None
        size = len(output.slots) if output.memory is None else min(max(map(len, texts)) + 1, self._slots)
        targets = self._rows([[*self.alphabet.encode(text), BLANK] for text in texts], size, -1)
        if output.memory is None:
            chances = self.case.merge(output.slots)[np.arange(size), targets]
        else:  # the decoder is fed each text in the letter case of its own reading
            own = self.head_reading(output) or " "
            odds = [1.0 if character.isupper() else -1.0 for character in own.ljust(max(map(len, texts)), own[-1])]
            tokens = [[BLANK, *self.alphabet.encode(self.case.restore(text, odds))] for text in texts]
            tables = self.case.merge(np.exp(self.decode(output.memory, self._rows(tokens, size, BLANK))))
            chances = tables[np.arange(len(texts))[:, None], np.arange(size), targets]
        return np.log(np.where(targets < 0, 1, chances + 1e-30)).sum(1)

    @staticmethod
    def _rows(sequences: list[list[int]], size: int, filler: int) -> Table:
        return np.array([(sequence + [filler] * size)[:size] for sequence in sequences], np.int64)


def _as_frames(slots: Table | None) -> Table:
    """For a network with no CTC head: a frame a slot up to the end mark, with a sure blank between."""
    assert slots is not None
    end = [*slots.argmax(1).tolist(), BLANK].index(BLANK)
    frames = np.full((2 * len(slots[: end + 1]), slots.shape[1]), 1e-12, np.float32)
    frames[::2, BLANK], frames[1::2] = 1, slots[: end + 1]
    return frames
