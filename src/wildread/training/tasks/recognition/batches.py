"""Gather samples into batches of one input size each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wildread.data.sample import Sample
from wildread.imaging.prepare import Bucket, Orientation, choose_bucket, prepare
from wildread.imaging.rectify import FIDUCIAL_PAIRS
from wildread.modelzoo.configs import RecogniserConfig
from wildread.text.alphabet import BLANK, Alphabet

IGNORE = -100
_USUAL_AREA = 32 * 100
_NO_FIDUCIALS = np.zeros((FIDUCIAL_PAIRS, 2, 2))


class Batch(NamedTuple):
    images: Tensor
    targets: Tensor
    """(batch, slot): the classes, an end mark, then IGNORE."""
    lengths: Tensor
    in_a_row: Tensor
    """Whether the text runs left to right, as CTC needs."""
    spaced: Tensor
    punctuated: Tensor
    accented: Tensor
    orientations: Tensor
    bands: Tensor
    """All zero where the band isn't known."""


def batches(samples: Iterator[Sample], config: RecogniserConfig, size: int) -> Iterator[Batch]:
    """With several buckets, `size` is for a word of usual width, and each batch has about as many pixels.

    The waiting samples always add up to a batch a bucket, so that one bucket is sure to be full
    and every batch takes about as long to make. Processes in step then don't wait for each other.
    """
    sizes = {
        bucket: max(2, round(size * _USUAL_AREA / (bucket.height * bucket.width))) if config.buckets[1:] else size
        for bucket in config.buckets
    }
    waiting: dict[Bucket, list[Sample]] = {bucket: [] for bucket in sizes}

    def fullness(bucket: Bucket) -> float:
        return len(waiting[bucket]) / sizes[bucket]

    for sample in samples:
        bucket = choose_bucket(sample.image, config.buckets)
        waiting[bucket].append(sample._replace(image=prepare(sample.image, bucket)))
        if sum(map(fullness, sizes)) >= len(sizes):
            bucket = max(sizes, key=fullness)
            ready, waiting[bucket] = waiting[bucket][: sizes[bucket]], waiting[bucket][sizes[bucket] :]
            yield collate(ready, bucket, config)


def collate(samples: list[Sample], bucket: Bucket, config: RecogniserConfig) -> Batch:
    alphabet, room = Alphabet(config.characters), max(config.slots, config.columns(bucket) + 1)
    targets = np.full((len(samples), room), IGNORE)
    lengths = []
    for row, sample in zip(targets, samples, strict=True):
        legible = sample.orientation not in (Orientation.UPSIDE_DOWN, Orientation.SIDEWAYS)
        classes = [*alphabet.encode(sample.text), BLANK][:room] if legible else [IGNORE]
        row[: len(classes)] = classes
        lengths.append(len(classes) - 1)
    return Batch(
        images=torch.from_numpy(np.stack([sample.image for sample in samples])),
        targets=torch.from_numpy(targets),
        lengths=torch.tensor(lengths),
        in_a_row=torch.tensor(
            [sample.orientation in (None, Orientation.UPRIGHT, Orientation.STACKED) for sample in samples]
        ),
        spaced=torch.tensor([sample.spaced for sample in samples]),
        punctuated=torch.tensor([sample.punctuated for sample in samples]),
        accented=torch.tensor([sample.accented for sample in samples]),
        orientations=torch.tensor(
            [IGNORE if sample.orientation is None else int(sample.orientation) for sample in samples]
        ),
        bands=torch.from_numpy(np.array([_NO_FIDUCIALS if s.band is None else s.band for s in samples], np.float32)),
    )
