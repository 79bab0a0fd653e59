"""A user's labelled crops, made ready to learn from. Each row is used, or has a reason why not."""

import logging
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wildread.data.label_options import LabelOptions
from wildread.data.labels import LabelledCrop, crops_of, label_sets
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.errors import ImageError, LabelError
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Bucket, Orientation, choose_bucket
from wildread.modelzoo.configs import RecogniserConfig
from wildread.parallel import ordered_map
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import AMPLE_SIDE, MAX_ASPECT, SMALLEST_SIDE
from wildread.training.finetune.orientation import UPRIGHT, Arrangement, arrange, find_arrangement, guess_arrangement

log = logging.getLogger(__name__)

MOST_ROWS = 100_000
_ALWAYS_LOADED = 2000


class Example(NamedTuple):
    crop: LabelledCrop
    trimmed: Crop
    """The image, trimmed and shrunk as the reader does."""
    samples: list[Sample]


class LeftOut(NamedTuple):
    origin: str
    """The file and the line or row, and any detail."""
    reason: str


class _Loaded(NamedTuple):
    crop: LabelledCrop
    trimmed: Crop
    arrangement: Arrangement | None


def read_rows(paths: Sequence[Path], options: LabelOptions) -> list[LabelledCrop | LabelError]:
    sets = {labels.path.resolve(): labels for path in paths for labels in label_sets(path, options)}.values()
    if sum(labels.crop_count for labels in sets) > MOST_ROWS:
        raise LabelError(f"fine-tuning takes at most {MOST_ROWS:,} crops; for more, use wildread train")
    if len(sets) > 1:  # a folder may hold a test set too
        for labels in sets:
            log.info("Taking %d crops from %s.", labels.crop_count, labels.path)
    return [row for labels in sets for row in crops_of(labels)]


def make_examples(
    crops: Sequence[LabelledCrop | LabelError],
    model: RecognitionModel,
    config: RecogniserConfig,
    threads: int,
    deadline: float,
) -> tuple[list[Example], list[LeftOut]]:
    """Of a large set, only the crops that load by `deadline` are taken, in a shuffled order."""

    def load(job: tuple[int, int]) -> _Loaded | LeftOut:
        turn, crop = job[0], crops[job[1]]
        if isinstance(crop, LabelError):
            return LeftOut(str(crop), "the row is faulty")
        if turn >= _ALWAYS_LOADED and time.monotonic() > deadline:
            return LeftOut(crop.origin, "the time allowed is too short for so many crops")
        return _load(crop, model)

    order = Rng(0).sample(range(len(crops)), len(crops))
    by_number = dict(zip(order, ordered_map(load, enumerate(order), threads), strict=True))
    rows = [by_number[number] for number in range(len(crops))]
    votes: dict[Bucket, Counter[Arrangement]] = defaultdict(Counter)
    for row in rows:
        if isinstance(row, _Loaded):
            # An illegible crop is half a vote for upright, so that a few odd ones can't turn all the rest.
            votes[choose_bucket(row.trimmed.pixels, config.buckets)][row.arrangement or UPRIGHT] += (
                2 if row.arrangement else 1
            )

    def make_example(row: _Loaded | LeftOut) -> Example | LeftOut:
        if isinstance(row, LeftOut):
            return row
        crop, trimmed, arrangement = row
        usual = votes[choose_bucket(trimmed.pixels, config.buckets)].most_common(1)[0][0]
        samples = arrange(model, trimmed, crop.text, arrangement or guess_arrangement(trimmed, crop.text, usual))
        if not all(can_show(sample, config) for sample in samples):
            return LeftOut(crop.origin, "the label is too long for its image")
        return Example(crop, trimmed, samples)

    results = list(ordered_map(make_example, rows, threads))
    return [row for row in results if isinstance(row, Example)], [row for row in results if isinstance(row, LeftOut)]


def can_show(sample: Sample, config: RecogniserConfig) -> bool:
    return sample.orientation is Orientation.TWO_ROWS or config.fits(
        sample.text, choose_bucket(sample.image, config.buckets)
    )


def _load(crop: LabelledCrop, model: RecognitionModel) -> _Loaded | LeftOut:
    crop = crop._replace(text=" ".join(unicodedata.normalize("NFC", crop.text).split()))
    if not crop.text:  # in a spreadsheet, that is a row which nobody has labelled yet
        return LeftOut(crop.origin, "the label is empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") or character == "\ufffd" for character in crop.text):
        return LeftOut(crop.origin, "the label has a control character, or one that was lost in decoding")
    if any(unicodedata.bidirectional(character) in ("R", "AL") for character in crop.text):
        return LeftOut(crop.origin, "the label runs from right to left, which can't be learnt")
    try:
        trimmed = Crop.whole(crop.load()).trimmed()
    except ImageError as error:
        return LeftOut(str(error), "the image can't be read")
    if not trimmed:
        return LeftOut(crop.origin, "the image is blank")
    if min(trimmed.height, trimmed.width) < SMALLEST_SIDE or not 1 / MAX_ASPECT <= trimmed.aspect <= MAX_ASPECT:
        return LeftOut(crop.origin, "the image is too thin to read")
    trimmed = Crop.whole(trimmed.shrunk(AMPLE_SIDE).pixels.copy())  # a view would keep the whole image in memory
    return _Loaded(crop, trimmed, find_arrangement(model, trimmed, crop.text))
