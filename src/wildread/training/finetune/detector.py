"""Tune the detector on a user's photos.

Their boxes are taught as they were drawn. Everywhere else, the detector either stays as it was, so that text which
nobody labelled is not taught as background, or learns that there is nothing to find.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import nn

from wildread.backends.torch import TorchBackend, with_weights
from wildread.data.photos import LabelledPhoto
from wildread.data.rng import Rng
from wildread.data.text_lines import lines_of
from wildread.data.windows import Window, cut_window, instance_of
from wildread.detection.detector import Level, TextDetector
from wildread.detection.kernels import TextInstance
from wildread.errors import ImageError
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import DetectorConfig
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.detector import Detector
from wildread.spotting.levels import overlap
from wildread.synth.fonts import FontPool
from wildread.synth.scenes import SceneGenerator
from wildread.training.checkpoint import Tally
from wildread.training.finetune.adapt import frozen_copy
from wildread.training.finetune.fit import Schedule, Session
from wildread.training.finetune.replay import FONTS
from wildread.training.recipe import Budget
from wildread.training.steps import Terms
from wildread.training.tasks.detection import SIDE, SceneBatch, detection_losses, scene_batches

ONLY_LABELLED, ALL_TEXT = Schedule(2e-3, 0, 3, 3), Schedule(1e-3, 2, 4, 2)
_WINDOWS_A_VISIT, _POOL = 12, 400
_SEARCH_EVERY = 8
"""Of visits to photos. The windows then include what the detector still finds wrongly."""
_MOST_PIXELS, _AMPLE_HEIGHT = 2_500_000, 24
"""A photo of more pixels is kept smaller, as long as its boxes stay this high."""
_FALSE = "\0"
"""The text of a false detection, which draws windows to it and is then left out of their targets."""


def starting_detector(base: ModelFolder, only_labelled: bool) -> Detector:
    """One that finds only labelled text has no line head, since each of its boxes is read whole."""
    config = base.config(DetectorConfig, "detector")
    network = with_weights(Detector(config), base.file(WEIGHTS))
    if only_labelled:
        network.config, network.line_classify = replace(config, line_head=False, whole_boxes=True), None
    return network.train()


class _Photo:
    """Kept as a JPEG, which decodes in a few milliseconds."""

    def __init__(self, photo: LabelledPhoto) -> None:
        pixels, boxes = photo.load(), [instance_of(w._replace(ignore=w.ignore or not w.text)) for w in photo.words]
        least = min((box.region.height for box in boxes if not box.ignore), default=_AMPLE_HEIGHT)
        if (scale := max((_MOST_PIXELS / pixels[..., 0].size) ** 0.5, _AMPLE_HEIGHT / least)) < 1:
            pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            boxes = [box._replace(region=box.region.moved(scale * np.eye(2))) for box in boxes]
        self.jpeg, self.boxes = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1], boxes
        # A box that stands alone is left to the word head, so that the recognisers see it as they were taught it.
        texts = {box.text for box in boxes}
        self.lines = [line for line in lines_of(boxes) if line.ignore or line.text not in texts]
        self.false: list[TextInstance] = []

    def pixels(self) -> Pixels:
        return np.asarray(cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR))

    def note_false(self, levels: list[Level]) -> None:
        found = (region for level in levels for region, _ in replace(level.words, least_score=0).detections())
        self.false += [TextInstance(r, _FALSE) for r in found if not any(overlap(r, box.region) for box in self.boxes)]


def _windows(
    photos: Sequence[LabelledPhoto], rng: Rng, search: Callable[[Pixels], list[Level]] | None = None
) -> Iterator[Window]:
    kept: dict[int, _Photo] = {}
    rounds = itertools.chain.from_iterable(rng.sample(range(len(photos)), len(photos)) for _ in itertools.count())
    for visit, number in enumerate(rounds):
        try:
            photo = kept[number] = kept.get(number) or _Photo(photos[number])
        except ImageError:  # it has been named with the crops that were left out
            continue
        pixels = photo.pixels()
        if search and not visit % _SEARCH_EVERY:
            photo.note_false(search(pixels))
        for _ in range(_WINDOWS_A_VISIT):
            instances = photo.boxes + photo.lines
            if photo.false and rng.chance(0.4):
                aside = [each._replace(ignore=True, text=str(n)) for n, each in enumerate(instances)]
                window = cut_window(Window(pixels, [rng.choice(photo.false), *aside]), SIDE, rng)
                seen = [instances[int(e.text)]._replace(region=e.region) for e in window.instances if e.text != _FALSE]
                yield Window(window.pixels, seen)
            else:
                yield cut_window(Window(pixels, instances), SIDE, rng)


def _synthetic(rng: Rng) -> Iterator[Window]:
    generator = SceneGenerator(FontPool([FONTS]), rng.getrandbits(32), SIDE)
    while True:
        yield Window(generator.draw().pixels, [])


@torch.no_grad()
def as_it_was(batch: SceneBatch, teacher: nn.Module) -> SceneBatch:
    """Away from the labelled boxes, which have weights of their own, the targets are the starting detector's maps."""
    maps, core, shape = teacher(batch.images), batch.core.clone(), batch.shape.clone()
    elsewhere = (batch.weight == 1).all(1)
    for head, prefix in enumerate(["", "line_"][: len(maps) // 2]):
        chances = maps[f"{prefix}core"].sigmoid()
        core[:, head] = torch.where(elsewhere, chances, core[:, head])
        in_a_kernel = (elsewhere & (chances > 0.5))[:, None, ::2, ::2]
        shape[:, head] = torch.where(in_a_kernel, maps[f"{prefix}shape"], shape[:, head])
    return batch._replace(core=core, shape=shape)


def fit_detector(
    network: Detector, photos: Sequence[LabelledPhoto], only_labelled: bool, budget: Budget, session: Session
) -> Tally:
    """At least one of the photos must load."""
    rng, network = Rng("detector"), network.to(session.accelerator.device)
    if only_labelled:
        detector = TextDetector(TorchBackend(network))

        def search(pixels: Pixels) -> list[Level]:
            with session.accelerator.autocast():
                return detector(pixels)

        own = scene_batches(rng.mixed(_windows(photos, rng, search), _POOL), ONLY_LABELLED.own)
        steps, teacher, schedule = zip(own, own, strict=False), None, ONLY_LABELLED
    else:
        own = scene_batches(rng.mixed(_windows(photos, rng), _POOL), ALL_TEXT.own)
        steps = zip(own, scene_batches(_synthetic(rng), ALL_TEXT.replayed), strict=False)
        teacher, schedule = frozen_copy(network), ALL_TEXT

    def losses(model: nn.Module, batch: SceneBatch) -> Terms:
        return detection_losses(model(batch.images), as_it_was(batch, teacher) if teacher else batch)

    return session.train(network, steps, losses, schedule, budget)[0].tally
