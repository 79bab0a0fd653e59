"""The papers' cross-entropy on each supervised output, and the losses of the added heads.

A CUDA graph records these, so they make no tensor from a list and index by no mask: both wait for the host.
"""

import unicodedata
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.nn.recogniser import Outputs
from wildread.text.alphabet import BLANK
from wildread.training.accel.ctc_loss import ctc_losses
from wildread.training.tasks.recognition.batches import IGNORE, Batch

_ORIENTATION_WEIGHT = 0.2


class Omissions(NamedTuple):
    """What a careless label may leave out, for each class."""

    marks: Tensor
    """Whether it is a space or punctuation."""
    spaces: Tensor
    bare: Tensor
    """The class of its letter without the accent, or else itself."""

    @classmethod
    def of(cls, characters: str, device: torch.device | None = None) -> Omissions:
        marks = [False, *(not character.isalnum() for character in characters)]
        spaces = [False, *(character == " " for character in characters)]
        bare = [characters.find(unicodedata.normalize("NFD", c)[0]) + 1 or n for n, c in enumerate(characters, 1)]
        return cls(*(torch.tensor(each, device=device) for each in (marks, spaces, [BLANK, *bare])))


def losses(outputs: Outputs, batch: Batch, omissions: Omissions) -> dict[str, Tensor]:
    """Each is a mean over characters or images."""
    terms, targets, (marks, spaces, bare) = {}, batch.targets, omissions
    if outputs.frames is not None:
        omitted = (marks & ~batch.punctuated[:, None]) | (spaces & ~batch.spaced[:, None])  # batch, class
        terms["ctc"] = _ctc_loss(without_classes(_as_labelled(outputs.frames, batch, bare), omitted[:, None]), batch)
        # Where the label left out a mark that the model sees, every later slot would be off by one.
        targets = targets.masked_fill(omitted.gather(1, outputs.frames.argmax(2)).any(1, keepdim=True), IGNORE)
    if outputs.slots:
        tables = [_as_labelled(table, batch, bare) for table in outputs.slots]
        terms["slots"] = torch.stack([_mean_nll(table, targets[:, : table.shape[1]]) for table in tables]).mean()
    if outputs.orientation is not None:
        terms["layout"] = _ORIENTATION_WEIGHT * _mean_nll(outputs.orientation, batch.orientations)
    if outputs.band is not None:
        terms["band"] = _band_loss(outputs.band, batch)
    if outputs.levelled is not None:
        terms["warp"] = _band_loss(outputs.levelled, batch)
    return terms


def _as_labelled(table: Tensor, batch: Batch, bare: Tensor) -> Tensor:
    return torch.where(batch.accented[:, None, None], table, without_accents(table, bare))


def without_accents(logs: Tensor, bare: Tensor) -> Tensor:
    """A label that may have left accents out is as happy with é as with e."""
    return torch.zeros_like(logs).index_add(-1, bare, logs.exp()).add(1e-30).log()


def without_classes(frames: Tensor, omitted: Tensor) -> Tensor:
    """A label that may have left some classes out is as happy with one of them as with a blank."""
    silent = torch.cat([frames[..., :1], frames.masked_fill(~omitted, -1e4)], -1).logsumexp(-1, keepdim=True)
    return torch.cat([silent, frames.masked_fill(omitted, -1e4)[..., 1:]], -1)


def _band_loss(band: Tensor, batch: Batch) -> Tensor:
    """The mean error, in heights of the text."""
    height, width = batch.images.shape[1:3]
    scale, known = F.pad(band.new_ones(1), (1, 0), value=min(width / height, 4)), batch.bands.flatten(1).any(1)
    heights = (batch.bands.diff(dim=2) * scale).norm(dim=3).mean((1, 2)).clamp(min=0.25)
    errors = F.smooth_l1_loss(band * scale, batch.bands * scale, reduction="none", beta=0.02).mean((1, 2, 3))
    return (errors / heights * known).sum() / known.sum().clamp(min=1)


def _mean_nll(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    total = F.nll_loss(log_probabilities.flatten(0, -2), targets.flatten(), ignore_index=IGNORE, reduction="sum")
    return total / (targets != IGNORE).sum().clamp(min=1)


def _ctc_loss(frames: Tensor, batch: Batch) -> Tensor:
    each = ctc_losses(frames, batch.targets.clamp(min=0), batch.lengths)
    return (each * batch.in_a_row).sum() / ((batch.lengths + 1) * batch.in_a_row).sum().clamp(min=1)
