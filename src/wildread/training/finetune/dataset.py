"""A user's labels, split into what is taught and what is only measured on."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from wildread.data.photos import LabelledPhoto
from wildread.errors import LabelError
from wildread.training.finetune.examples import Example, LeftOut, Rows
from wildread.training.finetune.holdout import MOST_HELD_OUT, Split, hold_out

log = logging.getLogger(__name__)

FEWEST = 12
"""Crops to tune the recognisers on, and photos for the detector."""
_MOST_HELD_OUT_PHOTOS = 40
"""Each is read five times."""
_ROWS_NAMED = 10


class Dataset(NamedTuple):
    taught: list[Example]
    held: list[Example]
    taught_photos: list[LabelledPhoto]
    held_photos: list[LabelledPhoto]
    labels_apart: bool


def split(rows: Rows, examples: Sequence[Example], new_characters: str) -> Dataset:
    """A photo's crops stay with it, unless the photos are too few to tune the detector."""
    by_photo: dict[int | None, list[Example]] = defaultdict(list)
    for example in examples:
        by_photo[rows.photo_of.get(example.crop.origin)].append(example)
    loose = by_photo.pop(None, [])
    if len(by_photo) < FEWEST:
        if by_photo:
            log.warning("Only the recognisers are tuned, as the detector needs %d labelled photos or more.", FEWEST)
        by_photo, loose = {}, list(examples)

    of_crops = _hold_out([[each] for each in loose], new_characters)
    of_photos = _hold_out(list(by_photo.values()), new_characters, _MOST_HELD_OUT_PHOTOS)
    held_photos = {photo for number, photo in enumerate(by_photo) if number in of_photos.held_out}
    sides = [(each, number in of_crops.held_out) for number, each in enumerate(loose)]
    sides += [(each, photo in held_photos) for photo, group in by_photo.items() for each in group]
    taught, held = ([each for each, is_held in sides if is_held is side] for side in (False, True))
    if not held or (by_photo and not held_photos):
        raise LabelError("nothing can be held out to measure on: each image is a copy, or alone shows a new character")
    # A photo with no box at all shows what to pass over.
    usable = [n for n, photo in enumerate(rows.photos) if n in by_photo or (by_photo and not photo.words)]
    taught_photos, others = ([rows.photos[n] for n in usable if (n in held_photos) is side] for side in (False, True))
    return Dataset(taught, held, taught_photos, others, of_crops.labels_apart and of_photos.labels_apart)


def _hold_out(groups: Sequence[Sequence[Example]], new_characters: str, most: int = MOST_HELD_OUT) -> Split:
    if len(groups) < FEWEST:
        return Split(set(), True)
    texts = [" ".join(each.crop.text for each in group) for group in groups]
    return hold_out(texts, [hash(group[0].trimmed.pixels.tobytes()) for group in groups], new_characters, most)


def account_for(examples: Sequence[Example], left_out: Sequence[LeftOut]) -> None:
    by_reason = defaultdict(list)
    for origin, reason in left_out:
        by_reason[reason].append(origin)
    for reason, origins in by_reason.items():
        for origin in origins[:_ROWS_NAMED]:
            log.warning("Left out, as %s: %s", reason, origin)
        if len(origins) > _ROWS_NAMED:
            log.warning("Left out %d more, as %s. --json lists them.", len(origins) - _ROWS_NAMED, reason)
    if len(examples) < FEWEST:
        usable = f"{len(examples)} of {len(examples) + len(left_out)}"
        raise LabelError(f"fine-tuning needs {FEWEST} labelled crops or more, and {usable} can be used")
