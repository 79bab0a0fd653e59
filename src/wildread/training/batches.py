"""Gather samples into batches of one input size each."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wildread.data.sample import Sample
from wildread.imaging.band import RIBS
from wildread.imaging.prepare import Bucket, Layout, choose_bucket, prepare
from wildread.nn.recogniser import RecogniserConfig
from wildread.text.alphabet import BLANK, Alphabet

IGNORE = -100
_USUAL_AREA = 32 * 100
_NO_BAND = np.zeros((RIBS, 2, 2))


class Batch(NamedTuple):
    images: Tensor
    targets: Tensor
    """(batch, slot): the classes, an end mark, then IGNORE."""
    lengths: Tensor
    in_a_row: Tensor
    """Whether the text runs left to right, as CTC needs."""
    punctuated: Tensor
    accented: Tensor
    layouts: Tensor
    bands: Tensor
    """All zero where the band isn't known."""


def fits(text: str, bucket: Bucket, config: RecogniserConfig) -> bool:
    """CTC needs a frame a character and one between twins; a slot head needs a slot a character."""
    if config.ctc_head:
        return len(text) + sum(a == b for a, b in itertools.pairwise(text)) <= config.columns(bucket)
    return len(text) <= config.capacity(bucket)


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
        legible = sample.layout not in (Layout.UPSIDE_DOWN, Layout.SIDEWAYS)
        classes = [*alphabet.encode(sample.text), BLANK][:room] if legible else [IGNORE]
        row[: len(classes)] = classes
        lengths.append(len(classes) - 1)
    return Batch(
        images=torch.from_numpy(np.stack([sample.image for sample in samples])),
        targets=torch.from_numpy(targets),
        lengths=torch.tensor(lengths),
        in_a_row=torch.tensor([sample.layout in (None, Layout.UPRIGHT, Layout.STACKED) for sample in samples]),
        punctuated=torch.tensor([sample.punctuated for sample in samples]),
        accented=torch.tensor([sample.accented for sample in samples]),
        layouts=torch.tensor([IGNORE if sample.layout is None else int(sample.layout) for sample in samples]),
        bands=torch.from_numpy(np.array([_NO_BAND if s.band is None else s.band for s in samples], np.float32)),
    )
