"""Run the trainer on a user's crops, and choose the weights to keep."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from accelerate import Accelerator

from wildread.backends.torch import TorchBackend
from wildread.data.sample import Sample
from wildread.evaluation.validation import ValidationSet
from wildread.nn.recogniser import Recogniser
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.training.checkpoint import Tally, UnsavedRun
from wildread.training.finetune.adapt import add_l2_sp
from wildread.training.finetune.stream import mixed, replay_settings
from wildread.training.loop import Trainer, Watcher
from wildread.training.recipe import Budget, OptimiserSettings, Recipe, ValidationSettings
from wildread.training.tasks.recognition.batches import Batch, batches

log = logging.getLogger(__name__)

OWN_SHARE = 0.55
OPTIMISER = OptimiserSettings(rate=1.5e-3, weight_decay=0, batch=32, warmup_steps=8, decay_share=0.7)
PULL = 6.0
_CHECKS, _CROPS_A_CHECK = 5, 120


class _Stopped(Exception):
    pass


def fit(
    network: Recogniser,
    own: Sequence[Sample],
    held_out: ValidationSet,
    budget: Budget,
    accelerator: Accelerator,
    watch: Watcher,
    stopping: Callable[[], bool],
) -> Tally:
    """Leaves the chosen weights in `network`, and returns what went into them."""
    config, data = network.config, replay_settings(network.config, OWN_SHARE)
    recipe = Recipe(budget=budget, data=data, validation=ValidationSettings(times=_CHECKS), optimiser=OPTIMISER)
    checked = held_out._replace(samples=held_out.samples[:: math.ceil(len(held_out.samples) / _CROPS_A_CHECK)])
    scores: list[float] = []

    def validate() -> dict[str, float]:
        model = RecognitionModel(TorchBackend(network.eval()), config)
        scores.append(checked.accuracy(TextRecogniser(model, decoding=Decoding.ONE_VIEW)))
        return {checked.name: scores[-1]}

    def until_stopped() -> Iterator[Batch]:
        for batch in batches(mixed(own, data, config, recipe.seed), config, OPTIMISER.batch):
            if stopping():
                raise _Stopped
            yield batch

    trainer = Trainer(recipe, network, run := UnsavedRun(), accelerator)
    add_l2_sp(network, trainer.optimisers[0], PULL)
    with suppress(_Stopped):
        trainer.fit(until_stopped(), validate, watch)
    if not (finished := trainer.progress >= 1):
        validate()
    if not prefers_earlier(max(scores), scores[-1], len(checked.samples), finished):
        return trainer.tally
    network.load_state_dict(run.best_weights)
    tally = run.best_tally
    log.info("Going back to the weights from %s samples, which read best.", f"{tally.samples:,}")
    return tally


def prefers_earlier(best: float, last: float, crops: int, finished: bool) -> bool:
    """The weights at the end of the rate's decay are nearly always best, so a lucky score mustn't displace them."""
    luck = max(math.sqrt(last * (100 - last) / crops), 150 / crops) if finished else 0
    return best - last > luck
