"""A user's labelled crops, made ready to learn from. Each row is used, or has a reason why not."""

import logging
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wildread.data.crops import crops_in
from wildread.data.formats.entry import Entry
from wildread.data.label_options import LabelOptions
from wildread.data.labels import LabelledCrop, crops_of, label_sets
from wildread.data.photos import LabelledPhoto, LabelledWord
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.errors import ImageError, LabelError
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Bucket, Orientation, choose_bucket
from wildread.imaging.region import TextRegion, polygon_of
from wildread.modelzoo.configs import RecogniserConfig
from wildread.parallel import ordered_map
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import AMPLE_SIDE, MAX_ASPECT, SMALLEST_SIDE
from wildread.spotting.regions import MARGINS
from wildread.training.finetune.orientation import UPRIGHT, Arrangement, arrange, find_arrangement, guess_arrangement

log = logging.getLogger(__name__)

MOST_ROWS = 100_000
_ALWAYS_LOADED, _PHOTOS_ALWAYS_LOADED = 2000, 300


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


class Rows(NamedTuple):
    crops: list[LabelledCrop | LabelError | LeftOut]
    photos: list[LabelledPhoto]
    photo_of: dict[str, int]
    """For the origin of each crop that was cut from one of the photos, its number."""


def read_rows(paths: Sequence[Path], options: LabelOptions, threads: int, deadline: float) -> Rows:
    """Of many photos, only those that are cut up by `deadline` are taken, in a scattered order."""
    sets = {labels.path.resolve(): labels for path in paths for labels in label_sets(path, options)}.values()
    if sum(labels.crop_count for labels in sets) > MOST_ROWS:
        raise LabelError(f"fine-tuning takes at most {MOST_ROWS:,} crops; for more, use wildread train")
    if len(sets) > 1:  # a folder may hold a test set too
        for labels in sets:
            log.info("Taking %d crops from %s.", labels.crop_count, labels.path)
    rows, photos = Rows([], [], {}), list[tuple[int, Entry, LabelledPhoto]]()
    for labels in sets:
        for row in labels.read(Rng(0)) if labels.has_photos else crops_of(labels):
            if isinstance(row, LabelError | LabelledCrop):
                rows.crops.append(row)
            elif isinstance(words := row[0].label, list):
                photos.append((len(photos), row[0], LabelledPhoto(row[1], words, row[0].origin)))

    def cut_up(job: tuple[int, Entry, LabelledPhoto]) -> list[LabelledCrop] | LeftOut:
        turn, entry, photo = job
        if turn >= _PHOTOS_ALWAYS_LOADED and time.monotonic() > deadline:
            return LeftOut(photo.name, "the time allowed is too short for so many photos")
        return list(crops_in(entry._replace(label=list(map(_as_detected, photo.words))), photo.source))

    for (*_, photo), crops in zip(photos, ordered_map(cut_up, photos, threads), strict=True):
        if isinstance(crops, LeftOut):
            rows.crops.append(crops)
            continue
        rows.crops.extend(crops)
        rows.photo_of.update(dict.fromkeys((crop.origin for crop in crops), len(rows.photos)))
        rows.photos.append(photo)
    return rows


def _as_detected(word: LabelledWord) -> LabelledWord:
    """With the margins that the reader gives a detection."""
    return word._replace(polygon=polygon_of(TextRegion.of(word.polygon).grown(*MARGINS).outline))


def make_examples(
    crops: Sequence[LabelledCrop | LabelError | LeftOut],
    model: RecognitionModel,
    config: RecogniserConfig,
    threads: int,
    deadline: float,
) -> tuple[list[Example], list[LeftOut]]:
    """Of a large set, only the crops that load by `deadline` are taken, in a shuffled order."""

    def load(job: tuple[int, int]) -> _Loaded | LeftOut:
        turn, crop = job[0], crops[job[1]]
        if isinstance(crop, LeftOut):
            return crop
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
