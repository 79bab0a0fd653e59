"""Run the trainer on each of a reader's networks, and choose the weights to keep."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from torch import nn

from wildread.backends.torch import TorchBackend
from wildread.data.rng import Rng
from wildread.evaluation.validation import ValidationSet
from wildread.imaging.prepare import Orientation
from wildread.modelzoo.configs import EARLY_STAGES
from wildread.nn.build import Network
from wildread.nn.lines import LineNetwork
from wildread.nn.recogniser import Recogniser
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.text.alphabet import UNKNOWN, Alphabet
from wildread.training.checkpoint import Tally, UnsavedRun
from wildread.training.finetune.adapt import add_l2_sp, frozen_copy, hasten_new_characters, keep_statistics
from wildread.training.finetune.examples import can_show
from wildread.training.finetune.replay import Replay, line_replay, replay_losses, word_replay
from wildread.training.finetune.stream import OwnSamples
from wildread.training.loop import Trainer, Watcher
from wildread.training.recipe import Adversarial, Budget, OptimiserSettings, Recipe, ValidationSettings
from wildread.training.steps import Terms
from wildread.training.tasks.lines.batches import line_batches
from wildread.training.tasks.lines.data import LineSample
from wildread.training.tasks.objective import Objective, objective
from wildread.training.tasks.recognition.batches import batches

log = logging.getLogger(__name__)


class Schedule(NamedTuple):
    rate: float
    pull: float
    """Towards the starting weights."""
    own: int
    replayed: int
    """The sizes of a step's two batches."""


WORDS, LINES = Schedule(1.1e-3, 3.5, 32, 16), Schedule(6e-4, 8, 1, 1)
_CHECKS, _CROPS_A_CHECK = 5, 120
_ATTACKED = 0.5
"""Of the user's crops."""


class _Stopped(Exception):
    pass


class Session(NamedTuple):
    """What the stages of one run share."""

    accelerator: Accelerator
    watch: Watcher
    stopping: Callable[[], bool]
    adversarial: float = 0
    """In grey levels."""
    span: tuple[float, float] = (0, 1)
    """The shares of all training at which this stage starts and ends."""

    def train(
        self,
        network: Network,
        steps: Iterable[Sequence[Any]],
        losses: Objective,
        schedule: Schedule,
        budget: Budget,
        known: int | None = None,
        validate: Callable[[], float] | None = None,
    ) -> tuple[Trainer, UnsavedRun]:
        """Each of the `steps` is two batches. `known` is the size of the starting model's alphabet."""
        optimiser = OptimiserSettings(
            rate=schedule.rate, weight_decay=0, batches_a_step=2, warmup_steps=8, decay_share=0.7
        )
        attack = Adversarial(share=_ATTACKED, grey_levels=self.adversarial) if self.adversarial else Adversarial()
        checks = ValidationSettings(times=_CHECKS)
        recipe = Recipe(budget=budget, validation=checks, optimiser=optimiser, adversarial=attack)

        log.info("Tuning the %s.", network.config.role)

        def until_stopped() -> Iterator[Any]:
            for step in steps:
                if self.stopping():
                    raise _Stopped
                yield from step

        def summed(model: nn.Module, batch: Any) -> Terms:
            with self.accelerator.autocast():  # for the teacher
                return {"loss": torch.stack(list(losses(model, batch).values())).sum()}

        def watch(progress: float, row: dict[str, Any]) -> None:
            start, end = self.span
            self.watch(
                start + progress * (end - start),
                {k: v for k, v in row.items() if validate or k != "accuracy"} | {"part": network.config.role},
            )

        trainer = Trainer(recipe, network, run := UnsavedRun(), self.accelerator, summed)
        keep_statistics(network)
        add_l2_sp(network, trainer.optimisers[0], schedule.pull)
        if known:
            hasten_new_characters(network, trainer.optimisers[-1], known)
        with suppress(_Stopped):
            trainer.fit(until_stopped(), lambda: {"held out": validate() if validate else 0}, watch)
        return trainer, run


def _with_replay(network: Recogniser | LineNetwork, known: int, device: torch.device) -> Objective:
    teacher, usual = frozen_copy(network.to(device), known), objective(network)
    return lambda model, batch: (
        replay_losses(model, teacher, batch) if isinstance(batch, Replay) else usual(model, batch)
    )


def fit_lines(network: LineNetwork, known: int, own: OwnSamples, budget: Budget, session: Session) -> Tally:
    """What isn't one upright row is left to the word recogniser."""
    rng, alphabet = Rng("lines"), Alphabet(network.config.characters)
    samples = (
        LineSample(each.image, alphabet.spell(each.text) if each.orientation is Orientation.UPRIGHT else UNKNOWN)
        for each in own.endless(rng)
    )
    steps = zip(
        line_batches(samples, alphabet, LINES.own, rng), line_replay(network.config, LINES.replayed), strict=False
    )
    losses = _with_replay(network, known, session.accelerator.device)
    return session.train(network, steps, losses, LINES, budget, known)[0].tally


def fit_words(
    network: Recogniser, known: int, own: OwnSamples, held_out: ValidationSet, budget: Budget, session: Session
) -> Tally:
    """Leaves the chosen weights in `network`, and returns what went into them."""
    config, scores = network.config, list[float]()
    checked = held_out._replace(samples=held_out.samples[:: math.ceil(len(held_out.samples) / _CROPS_A_CHECK)])

    def validate() -> float:
        model = RecognitionModel(TorchBackend(network.eval()), config)
        scores.append(checked.accuracy(TextRecogniser(model, decoding=Decoding.ONE_VIEW)))
        return scores[-1]

    for number in range(EARLY_STAGES):  # they see only strokes, and going back through them would take much time
        network.get_submodule(f"convnet.stages.{number}").requires_grad_(False)
    samples = (sample for sample in own.endless(Rng("words")) if can_show(sample, config))
    replay = word_replay(own.samples, config, WORDS.replayed)
    losses = _with_replay(network, known, session.accelerator.device)
    trainer, run = session.train(
        network, zip(batches(samples, config, WORDS.own), replay, strict=False), losses, WORDS, budget, known, validate
    )
    if not (finished := trainer.progress >= 1):
        validate()
    if not prefers_earlier(max(scores), scores[-1], len(checked.samples), finished):
        return trainer.tally
    network.load_state_dict(run.best_weights)
    log.info("Going back to the weights from %s samples, which read best.", f"{run.best_tally.samples:,}")
    return run.best_tally


def prefers_earlier(best: float, last: float, crops: int, finished: bool) -> bool:
    """The weights at the end of the rate's decay are nearly always best, so a lucky score mustn't displace them."""
    luck = max(2 * math.sqrt(last * (100 - last) / crops), 250 / crops) if finished else 0
    return best - last > luck
