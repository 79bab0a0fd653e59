"""Lines laid end to end in rows, so that a batch needs no buckets and has little padding; and their loss."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wildread.data.rng import Rng
from wildread.imaging.lines import FRAME_WIDTH, LINE_HEIGHT, MARGIN, STRETCH, line_and_gains, line_width
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import frames_needed
from wildread.text.alphabet import BLANK, Alphabet
from wildread.training.tasks.lines.data import LineSample
from wildread.training.tasks.recognition.loss import Omissions

ROW_WIDTH = 2048
_WAITING = 12
"""Lines to choose from, for the end of a row."""


class LineBatch(NamedTuple):
    images: Tensor
    targets: Tensor
    """Every line's classes, end to end."""
    lines: Tensor
    """For each: its frames, up to the next line's; its length; and whether it is spaced, punctuated and accented."""
    gains: Tensor
    """(row, column): what one grey level of a line's own pixels is worth in `images`, but for its sign."""


def line_batches(samples: Iterator[LineSample], alphabet: Alphabet, rows: int, rng: Rng) -> Iterator[LineBatch]:
    prepared, waiting = _prepared(samples, rng), list[tuple[Pixels, Pixels, LineSample]]()
    while True:
        images, targets, lines = np.zeros((rows, LINE_HEIGHT, ROW_WIDTH), np.float32), list[int](), list[list[int]]()
        gains = np.zeros((rows, ROW_WIDTH), np.float32)
        for row, row_gains in zip(images, gains, strict=True):
            x = 0
            while True:
                waiting += [next(prepared) for _ in range(_WAITING - len(waiting))]
                fitting = [n for n, (image, *_) in enumerate(waiting) if x + image.shape[1] <= ROW_WIDTH]
                if not fitting:
                    break
                image, line_gains, (_, text, *flags) = waiting.pop(fitting[0])
                row_gains[x + MARGIN :][: len(line_gains)] = line_gains
                row[:, x : x + image.shape[1]], x = image, x + image.shape[1]
                targets += alphabet.encode(text)
                lines.append([image.shape[1] // FRAME_WIDTH, len(text), *flags])
            lines[-1][0] += (ROW_WIDTH - x) // FRAME_WIDTH
        yield LineBatch(*map(torch.from_numpy, (images, np.array(targets, np.int64), np.array(lines, np.int64), gains)))


def _prepared(samples: Iterator[LineSample], rng: Rng) -> Iterator[tuple[Pixels, Pixels, LineSample]]:
    for sample in samples:
        width = line_width(len(sample.image), sample.image.shape[1], STRETCH * rng.log_uniform(0.82, 1.15))
        width = min(width, ROW_WIDTH - 2 * MARGIN)
        if frames_needed(sample.text) <= width // FRAME_WIDTH:
            image, gains = line_and_gains(sample.image, width)
            yield -image if rng.chance(0.03) else image, gains, sample  # bold ink can be the commoner shade


def line_losses(frames: Tensor, batch: LineBatch, omissions: Omissions) -> dict[str, Tensor]:
    """CTC's loss, as a mean over characters."""
    counts, lengths = batch.lines.T[:2]
    lines, longest, group_count = len(counts), int(counts.max()), int(lengths.max()) + 2
    groups, targets = _class_groups(batch, omissions)
    places = (torch.arange(longest) < counts[:, None]).flatten().nonzero()[:, 0].to(frames.device)  # once padded
    chances = frames.flatten(0, 1)[: len(places)].exp()
    grouped = chances.new_full((len(chances), group_count), 1e-30).scatter_add(1, groups[places // longest], chances)
    padded = grouped.new_zeros(lines * longest, group_count).index_copy(0, places, grouped.log())
    logs = padded.view(lines, longest, -1).transpose(0, 1)  # frame, line, group
    total = F.ctc_loss(logs, targets, counts, lengths, reduction="sum", zero_infinity=True)
    return {"ctc": total / (len(targets) + lines)}


def _class_groups(batch: LineBatch, omissions: Omissions) -> tuple[Tensor, Tensor]:
    """For each line, the group of each class; and the labels in groups. There are far fewer groups than classes.

    Group 0 is the blank and what the label may leave out, and 1 is all that it lacks. Each of its classes has its own.
    """
    on_host = batch.lines.T[2:, :, None].bool(), torch.repeat_interleave(batch.lines[:, 1]), batch.targets
    (spaced, punctuated, accented), owners, targets = (each.to(omissions.bare.device) for each in on_host)
    used = omissions.bare.new_zeros(len(spaced), len(omissions.bare))  # line, class
    used.view(-1).index_fill_(0, owners * used.shape[1] + targets, 1)
    groups = 1 + used * used.cumsum(1)
    targets = groups[owners, targets]
    groups[:, BLANK] = 0
    groups = torch.where(accented, groups, groups[:, omissions.bare])
    return groups.masked_fill((omissions.marks & ~punctuated) | (omissions.spaces & ~spaced), 0), targets
