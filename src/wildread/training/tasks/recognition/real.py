"""A recipe's real crops. Small sets are checked at the start and held; large ones are checked as they stream."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wildread.data.augment import degrade, disguise
from wildread.data.framing import WordInContext
from wildread.data.label_filter import LabelFilter, RejectReason
from wildread.data.labels import LabelledCrop, LabelSet, crops_of, label_sets
from wildread.data.rng import Rng
from wildread.data.shuffled import shuffled
from wildread.errors import ImageError, LabelError, RecipeError
from wildread.evaluation.corruption import corrupt
from wildread.imaging.prepare import Pixels
from wildread.text.alphabet import UNKNOWN
from wildread.training.recipe import RealData

log = logging.getLogger(__name__)

MOST_HELD_CROPS, _MOST_HELD_BYTES = 50_000, 1 << 30
_NAMED_SINGLY, _MOST_MISSES = 10, 5000


class RealSample(NamedTuple):
    image: Pixels
    text: str
    punctuated: bool
    accented: bool
    surroundings: WordInContext | None = None
    spaced: bool = True

    @classmethod
    def of(cls, image: Pixels, text: str, source: RealData, around: WordInContext | None = None) -> RealSample:
        """A label that has a mark or an accent is taken to have them all."""
        punctuated = source.punctuated or not text.isalnum()
        return cls(image, text, punctuated, source.accented or not text.isascii(), around, source.spaced)


def _shown(image: Pixels, text: str, source: RealData, rng: Rng, around: WordInContext | None = None) -> RealSample:
    if source.model_labelled:  # the model has little to learn from a crop that is as easy as its teachers found it
        image, around = _damaged(np.ascontiguousarray(image), len(text), rng), None
    return RealSample.of(image, text, source, around)


def _damaged(image: Pixels, length: int, rng: Rng) -> Pixels:
    """On top of what all real crops get."""
    if rng.chance(0.3):
        image = corrupt(image, "occlusion", rng.randint(4, 14), rng.getrandbits(32))
    detail = min(0.55 * len(image), 1.2 * image.shape[1] / max(length, 1))
    return degrade(disguise(image, rng).astype(np.float32), rng, detail, strength=0.6)


class _Refusal(NamedTuple):
    origin: str
    reason: RejectReason


class RealCrops:
    def __init__(self, sources: Sequence[RealData], label_filter: LabelFilter) -> None:
        self.label_filter = label_filter
        self.held: list[tuple[LabelledCrop, RealData]] = []
        self.streamed: list[tuple[RealData, list[LabelSet]]] = []
        self.left_out: dict[str, list[str]] = defaultdict(list)
        """For each reason, where the crops of the small sets are that can't be used."""
        for source in sources:
            sets = list(label_sets(source.path, source.options))
            count, size = sum(s.crop_count for s in sets), sum(s.path.stat().st_size for s in sets if s.path.is_file())
            if count > MOST_HELD_CROPS or size > _MOST_HELD_BYTES:
                log.info("%s: streaming %s crops, and checking each as it comes.", source.path, f"{count:,}")
                self.streamed.append((source, sets))
            else:
                self._hold(source, sets)
        for reason, origins in self.left_out.items():
            log.warning("Left out %d real crops, as %s. The first: %s", len(origins), reason, origins[0])
        if sources and not (self.held or self.streamed):
            raise RecipeError("data.real: none of its crops can be used")

    def _hold(self, source: RealData, sets: list[LabelSet]) -> None:
        for row in (row for labels in sets for row in crops_of(labels, surrounded=True)):
            if isinstance(judged := self._judge(row, source), _Refusal):
                self.left_out[judged.reason.value].append(judged.origin)
            elif isinstance(row, LabelledCrop):
                self.held.append((row._replace(text=judged.text), source))

    def _judge(self, row: LabelledCrop | LabelError, source: RealData) -> RealSample | _Refusal:
        if isinstance(row, LabelError):
            return _Refusal(str(row), RejectReason.ROW)
        try:
            image = row.load()
        except ImageError:
            return _Refusal(row.origin, RejectReason.IMAGE)
        text = row.text.replace("<unk>", UNKNOWN)  # as some sets mark a glyph that they have no name for
        if reason := self.label_filter.reject_reason(text, image):
            return _Refusal(row.origin, reason)
        return RealSample.of(image, self.label_filter.alphabet.spell(text), source)

    def endless(self, rng: Rng) -> Iterator[RealSample]:
        """Each crop comes as often as its source's `repeat` says, whether held or streamed."""
        streams = [self._from_memory(rng), *(self._from_files(source, sets, rng) for source, sets in self.streamed)]
        weights = [sum(source.repeat for _, source in self.held)]
        weights += [source.repeat * sum(labels.crop_count for labels in sets) for source, sets in self.streamed]
        while True:
            yield next(rng.choices(streams, weights)[0])

    def _from_memory(self, rng: Rng) -> Iterator[RealSample]:
        while True:
            epoch = [row for row in self.held for _ in range(int(row[1].repeat + rng.random()))]
            rng.shuffle(epoch)
            for crop, source in epoch:
                yield _shown(crop.load(), crop.text, source, rng, crop.surroundings)

    def _from_files(self, source: RealData, sets: list[LabelSet], rng: Rng) -> Iterator[RealSample]:
        refused: Counter[RejectReason] = Counter()
        misses = 0
        while True:
            for row in shuffled(sets, rng):
                if isinstance(judged := self._judge(row, source), RealSample):
                    misses = 0
                    yield _shown(judged.image, judged.text, source, rng)
                    continue
                refused[judged.reason] += 1
                _report(judged, refused[judged.reason], source)
                if (misses := misses + 1) >= _MOST_MISSES:
                    raise RecipeError(f"{source.path}: {misses:,} crops in a row can't be used, as {judged.reason}")


def _report(refusal: _Refusal, count: int, source: RealData) -> None:
    """Each of the first few, then the count whenever it doubles."""
    if count <= _NAMED_SINGLY:
        log.warning("Left out, as %s: %s", refusal.reason, refusal.origin)
    elif count.bit_count() == 1:
        log.warning(
            "Left out %d so far, as %s. `wildread data check %s` lists all.", count, refusal.reason, source.path
        )
