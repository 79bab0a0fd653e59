"""What the two recognisers have in common: outputs, and the heads that neither paper has."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wildread.imaging.prepare import Orientation
from wildread.imaging.rectify import FIDUCIAL_PAIRS
from wildread.modelzoo.configs import RecogniserConfig
from wildread.nn.positions import indices_along


class Outputs(NamedTuple):
    """From every head that training supervises. All but the bands are log-probabilities."""

    slots: list[Tensor]  # each (batch, slot, class); reading uses the last
    frames: Tensor | None  # (batch, column, class)
    orientation: Tensor | None  # (batch, Orientation)
    band: Tensor | None = None  # (batch, pair, 2, 2): fiducial points, as in imaging/rectify.py
    levelled: Tensor | None = None  # likewise: the band that a guided TPS++ makes level


class Classifier(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.norm, self.classify = nn.LayerNorm(width), nn.Linear(width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(self.norm(x)).float().log_softmax(-1)


class ColumnHead(nn.Module):
    """CTC frames. Each column picks among its rows, so that the text may curve or climb."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.pick = nn.Parameter(torch.zeros(width))
        self.classifier = Classifier(width, classes)

    def forward(self, grid: Tensor) -> Tensor:
        weights = (grid * self.pick).mean(3, keepdim=True).mul(8).softmax(1)  # batch, row, column, 1
        return self.classifier((grid * weights).sum(1))


class BandHead(nn.Module):
    """Where the text runs. Each cell votes for each pair of fiducial points, as offsets from itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.vote = nn.LayerNorm(width), nn.Linear(width, 5 * FIDUCIAL_PAIRS)
        nn.init.zeros_(self.vote.weight)

    def forward(self, grid: Tensor) -> Tensor:
        rows, columns = indices_along(grid, 1) + 0.5, indices_along(grid, 2) + 0.5
        votes = self.vote(self.norm(grid)).float().reshape(*grid.shape[:3], 5, FIDUCIAL_PAIRS)
        x = (columns[:, None, None] + 2 * votes[..., 1:3, :]) / (columns[-1] + 0.5)
        y = (rows[:, None, None, None] + 0.5 * votes[..., 3:, :]) / (rows[-1] + 0.5)
        weights = votes[..., :1, :].flatten(1, 2).softmax(1)
        return torch.stack([(axis.flatten(1, 2) * weights).sum(1).transpose(1, 2) for axis in (x, y)], 3)


class Recogniser(nn.Module):
    """Images are uint8 (batch, height, width, RGB). `targets` are the true classes, for a decoder to follow."""

    def __init__(self, config: RecogniserConfig) -> None:
        super().__init__()
        self.config = config
        self.ctc_head = ColumnHead(config.width, config.classes) if config.ctc_head else None
        self.layout_head = Classifier(config.width, len(Orientation)) if config.layout_head else None
        self.band_head = BandHead(config.width) if config.band_head else None

    def forward(self, images: Tensor, targets: Tensor) -> Outputs:
        raise NotImplementedError

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        """All that reading gets from one pass over an image: the outputs of the `encoder` graph."""
        raise NotImplementedError

    def extra_heads(self, tokens: Tensor, features: Tensor) -> dict[str, Tensor]:
        """Run the added heads on visual `tokens`, which stand for the cells of the map `features`."""
        outputs = {}
        if self.ctc_head:
            outputs["frames"] = self.ctc_head(on_grid(tokens, features))
        if self.layout_head:
            outputs["layout"] = self.layout_head(tokens.mean(1))
        if self.band_head:
            outputs["band"] = self.band_head(on_grid(tokens, features))
        return outputs


def on_grid(tokens: Tensor, features: Tensor) -> Tensor:
    """(batch, rows × columns, n) to (batch, rows, columns, n)."""
    return tokens.reshape(features.shape[0], features.shape[2], features.shape[3], -1)


def as_maps(attention: Tensor, features: Tensor) -> Tensor:
    """(batch, query, rows × columns) to (batch, query, rows, columns)."""
    return attention.reshape(attention.shape[0], -1, features.shape[2], features.shape[3])
