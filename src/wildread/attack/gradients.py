"""Each network's loss for a text, as a function of the pixels of the user's image.

A network is shown exactly what the reader shows it. Only the way back, through the cuts, turns, rectification and
resizing that made its input, is a smooth stand-in (BPDA; Athalye et al., 2018).
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.backends.torch import with_weights
from wildread.imaging.crop import Crop
from wildread.imaging.lines import LINE_HEIGHT, MARGIN, line_and_gains
from wildread.imaging.prepare import choose_bucket, prepare
from wildread.modelzoo.configs import LineConfig, RecogniserConfig
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.build import build
from wildread.recognition.decoder import DecoderConfig
from wildread.recognition.model import ModelOutput
from wildread.recognition.stitching import windows_of
from wildread.text.alphabet import BLANK, Alphabet

_KNOTS = 13
_LUMA = torch.tensor([0.299, 0.587, 0.114])


class LineLoss:
    def __init__(self, folder: ModelFolder) -> None:
        config = folder.config(LineConfig, "a model's `lines` folder")
        self.network = with_weights(build(config), folder.file(WEIGHTS)).requires_grad_(False)
        self.alphabet = Alphabet(config.characters)

    def __call__(self, image: Tensor, crop: Crop, text: str) -> Tensor:
        ink, gains = map(torch.from_numpy, line_and_gains(crop.pixels))
        change = _change_of(image, crop, LINE_HEIGHT, len(gains)) @ _LUMA
        shown = ink + F.pad((change - change.mean()) * gains, (MARGIN, MARGIN))
        return _ctc(self.network(shown[None])["frames"][0], _classes(text, self.alphabet))


class WordLoss:
    """Of one of the papers' networks: its CTC head and the paper's own."""

    def __init__(self, folder: ModelFolder) -> None:
        self.config = folder.config(RecogniserConfig, "model")
        self.network = with_weights(build(self.config), folder.file(WEIGHTS)).requires_grad_(False)
        self.alphabet = Alphabet(self.config.characters)

    def __call__(self, image: Tensor, view: ModelOutput, text: str) -> Tensor:
        classes = _classes(text, self.alphabet)
        rows = {id(row): row for row, _ in view.cells}.values()
        windows = [window for row in rows for window in windows_of(row, self.config.buckets[-1].max_aspect).values()]
        if windows[1:]:
            return _ctc(self._stitched(image, view, windows), classes)
        targets = F.pad(classes, (0, 1), value=BLANK)
        frames, slots = self._heads(image, view.crop, targets)
        head = DecoderConfig.head_weight * F.nll_loss(slots[: len(targets)], targets[: len(slots)], reduction="sum")
        return head + (1 - DecoderConfig.head_weight) * _ctc(frames, classes) if self.config.ctc_head else head

    def _heads(self, image: Tensor, crop: Crop, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Frames and slots. A network that lacks one gives the other for both, or no slots."""
        real = torch.tensor(prepare(crop.pixels, choose_bucket(crop.pixels, self.config.buckets)))
        slots, frames, *_ = self.network((real + _change_of(image, crop, *real.shape[:2]))[None], targets[None])
        if frames is None:
            return slots[-1][0], slots[-1][0]
        return frames[0], slots[-1][0] if slots else frames[0, :0]

    def _stitched(self, image: Tensor, view: ModelOutput, windows: Sequence[Crop]) -> Tensor:
        """The reader's own frames, each moving with the frame of a window that lies nearest to it."""
        tables = [self._heads(image, window, torch.tensor([BLANK]))[0] for window in windows]
        theirs = [
            window.place([((n + 0.5) / len(table), 0.5) for n in range(len(table))])
            for window, table in zip(windows, tables, strict=True)
        ]
        ours = [row.place([(along, 0.5)]) for row, along in view.cells]
        nearest = torch.cdist(torch.tensor(np.vstack(ours)), torch.tensor(np.vstack(theirs))).argmin(1)
        moving = torch.cat(tables)[nearest]
        return (torch.from_numpy(view.frames).clamp(min=1e-30).log() + moving - moving.detach()).log_softmax(1)


def _classes(text: str, alphabet: Alphabet) -> Tensor:
    return torch.tensor([alphabet.index[c] for c in alphabet.spell(text) if c in alphabet.index], dtype=torch.long)


def _ctc(frames: Tensor, classes: Tensor) -> Tensor:
    lengths = torch.tensor([[len(frames)], [len(classes)]])
    return F.ctc_loss(frames[:, None], classes[None], lengths[0], lengths[1], reduction="sum", zero_infinity=True)


def _change_of(image: Tensor, crop: Crop, height: int, width: int) -> Tensor:
    """Zeros (height, width, RGB), with the gradient of `crop` as it is cut from `image` and resized."""
    shares = np.dstack(np.meshgrid(*[np.linspace(0, 1, _KNOTS)] * 2))
    knots = crop.place(shares.reshape(-1, 2)).reshape(shares.shape)
    # Sampled as finely as the image is, so that every pixel of it has a gradient.
    rows, columns = (round(np.hypot(*np.diff(knots, axis=n).T).sum() / _KNOTS) or 1 for n in (0, 1))
    grid = torch.from_numpy(knots * 2 / image.shape[1::-1] - 1).float().permute(2, 0, 1)[None]
    grid = F.interpolate(grid, (rows + 1, columns + 1), mode="bilinear", align_corners=True)
    centres = F.avg_pool2d(grid, 2, 1).permute(0, 2, 3, 1)
    cut = F.grid_sample(image.permute(2, 0, 1)[None], centres, align_corners=False)
    smooth = F.interpolate(cut, (height, width), mode="bilinear", antialias=True)[0].permute(1, 2, 0)
    real = F.interpolate(torch.tensor(crop.pixels.mean(2))[None, None], (height, width), mode="area")[0, 0]
    negative = ((real - real.mean()) * smooth.detach().mean(2)).sum() < 0  # as some later views are
    return (smooth - smooth.detach()) * (-1 if negative else 1)
