"""Keep general reading: on synthetic text of all kinds, the tuned network must answer as the starting one does.

That is Learning without Forgetting (Li and Hoiem, 2016). The synthetic labels themselves would pull the network
towards the few fonts that ship with wildread.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.data.augment import disguise
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.imaging.prepare import choose_bucket
from wildread.modelzoo.configs import LineConfig, RecogniserConfig
from wildread.nn.recogniser import Outputs
from wildread.synth.generator import SHARES
from wildread.training.recipe import DataSettings
from wildread.training.steps import Terms
from wildread.training.tasks.lines.batches import line_batches
from wildread.training.tasks.lines.data import LineData
from wildread.training.tasks.recognition.batches import IGNORE, batches
from wildread.training.tasks.recognition.data import TrainingData, kinds_for

FONTS = Path(__file__).resolve().parents[2] / "fonts"

_TEMPERATURE, _WEIGHT, _LINE_WEIGHT = 2.0, 1.5, 8.0
_OTHER_SHAPES = 0.4
"""The chance of keeping a synthetic sample whose shape none of the user's crops has."""
_LEFT_OUT = {"plate", "display", "foreign"}
"""Users label the first two by their own rules, and may be teaching a script that the third calls no text."""


class Replay(NamedTuple):
    images: Tensor
    targets: Tensor
    """Only for a decoder to follow, and to say which slots count."""


def replay_settings(config: RecogniserConfig | None = None) -> DataSettings:
    kinds = kinds_for(DataSettings(), config) if config else SHARES
    return DataSettings(fonts=(FONTS,), kinds={kind: kinds[kind] for kind in kinds if kind not in _LEFT_OUT})


def word_replay(own: Sequence[Sample], config: RecogniserConfig, size: int) -> Iterator[Replay]:
    """Mostly in the shapes of the user's crops, or the model would take all text of those shapes for theirs."""
    rng, shapes = Rng("replay"), Counter(choose_bucket(sample.image, config.buckets) for sample in own)
    most = max(shapes.values())
    samples = (
        sample._replace(image=disguise(np.ascontiguousarray(sample.image), rng))
        for sample in TrainingData(replay_settings(config), config).samples("replay")
        if rng.chance(_OTHER_SHAPES + (1 - _OTHER_SHAPES) * shapes[choose_bucket(sample.image, config.buckets)] / most)
    )
    return (Replay(batch.images, batch.targets) for batch in batches(samples, config, size))


def line_replay(config: LineConfig, rows: int) -> Iterator[Replay]:
    """Drawing these costs more than learning from them, so the first few hundred batches come round again."""
    data = LineData(replay_settings(), config)
    fresh = line_batches(data.samples("replay"), data.alphabet, rows, Rng("replay"))
    return itertools.cycle(Replay(batch.images, batch.targets) for batch in itertools.islice(fresh, 300 // rows))


def replay_losses(model: nn.Module, teacher: nn.Module, batch: Replay) -> Terms:
    """For either kind of recogniser."""
    inputs = batch if batch.images.dtype == torch.uint8 else batch[:1]
    with torch.no_grad():
        theirs = teacher(*inputs)
    ours = model(*inputs)
    if not isinstance(ours, Outputs):
        return {"replay": _LINE_WEIGHT * _divergence(ours["frames"], theirs["frames"]).mean()}
    terms = []
    for mine, taught in zip(ours.slots, theirs.slots, strict=True):
        counted = batch.targets[:, : mine.shape[1]] != IGNORE
        terms.append((_divergence(mine, taught) * counted).sum() / counted.sum().clamp(min=1) / len(ours.slots))
    heads = (ours.frames, theirs.frames), (ours.orientation, theirs.orientation)
    terms += [_divergence(mine, taught).mean() for mine, taught in heads if mine is not None]
    terms += [] if ours.band is None else [F.l1_loss(ours.band, theirs.band)]
    return {"replay": _WEIGHT * torch.stack(terms).sum()}


def _divergence(ours: Tensor, theirs: Tensor) -> Tensor:
    """Kullback and Leibler's, of softened log-probabilities (Hinton et al., 2015)."""
    ours, theirs = ((logs / _TEMPERATURE).log_softmax(-1) for logs in (ours, theirs))
    return _TEMPERATURE**2 * F.kl_div(ours, theirs, reduction="none", log_target=True).sum(-1)
