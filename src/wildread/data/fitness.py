"""Whether a network can learn from a labelled crop. Training and `data check` both ask here."""

import itertools
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from wildread.imaging.prepare import Bucket, Pixels, choose_bucket
from wildread.text.alphabet import Alphabet


class Objection(StrEnum):
    ROW = "the row is faulty"
    IMAGE = "the image can't be read"
    CHARACTERS = "the label has characters outside the alphabet"
    UPRIGHT = "the text runs up or down, and no label says which"
    LENGTH = "the label is too long for the input"


class Fitness:
    def __init__(self, network: Mapping[str, Any]) -> None:
        """From a network's settings as a model folder stores them, so that no torch is needed."""
        self.alphabet, self._ctc = Alphabet(network["characters"]), network["ctc_head"]
        self.buckets = [Bucket(*bucket) for bucket in network["buckets"]]
        self._room = {bucket: _room(network, bucket) for bucket in self.buckets}

    def fits(self, text: str, bucket: Bucket) -> bool:
        """CTC needs a frame a character and one between twins; a slot head needs a slot a character."""
        twins = sum(a == b for a, b in itertools.pairwise(text)) if self._ctc else 0
        return len(text) + twins <= self._room[bucket]

    def objection(self, label: str, image: Pixels) -> Objection | None:
        text = self.alphabet.spell(label)
        if self.alphabet.missing(text):
            return Objection.CHARACTERS
        if len(text) > 2 and image.shape[1] < 0.45 * image.shape[0]:
            return Objection.UPRIGHT
        return None if self.fits(text, choose_bucket(image, self.buckets)) else Objection.LENGTH


def _room(network: Mapping[str, Any], bucket: Bucket) -> int:
    columns = bucket.width
    for _, _, stride_x, _ in network["stages"]:
        columns = -(-columns // stride_x)
    if network["ctc_head"]:
        return columns
    slots: int = network["slots"]
    return (min(columns // 2 + 4, slots) if network.get("slots_follow_width") else slots) - 1
