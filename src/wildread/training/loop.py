"""The one training loop."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import torch
from accelerate import Accelerator

from wildread.errors import RecipeError
from wildread.nn.build import Network
from wildread.synth.generator import GENERATOR_VERSION
from wildread.training.accel.kernels import use_training_kernels
from wildread.training.checkpoint import RunFolder, UnsavedRun
from wildread.training.optimisers import make_optimisers, rate_at
from wildread.training.recipe import Recipe
from wildread.training.steps import Stepper, Terms, stepper_for
from wildread.training.tasks.objective import AnyBatch, Objective

_LOG_EVERY_STEPS = 20
_SAVE_EVERY_SECONDS = 30

Watcher = Callable[[float, dict[str, Any]], None]
"""Told the share of the budget that is spent, and the newest row of the metrics log."""


class Trainer:
    def __init__(
        self,
        recipe: Recipe,
        network: Network,
        run: RunFolder | UnsavedRun,
        accelerator: Accelerator,
        objective: Objective | None = None,
    ) -> None:
        """`objective` takes the place of the network's usual loss. No CUDA graph records it."""
        self.recipe, self.run, self.accelerator = recipe, run, accelerator
        self.network = network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        use_training_kernels(network)
        dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
        self.optimisers = make_optimisers(network, recipe.optimiser, dtype)
        self.tally = run.resume(network, self.optimisers)
        self._forget_scores_on_other_sets()
        self.stepper = (Stepper if objective else stepper_for)(
            network, self.optimisers, accelerator, recipe.adversarial
        )
        self.stepper.objective = objective or self.stepper.objective

    def _forget_scores_on_other_sets(self) -> None:
        """A run that is over keeps its best weights, though a new release draws other samples."""
        settings = self.recipe.validation
        sets = settings.model_dump_json(exclude={"times", *["protocols"] * (not settings.protocols)})
        drawn_by = str(GENERATOR_VERSION)
        old_sets, _, once_drawn_by = self.tally.judged_by.partition("\n")
        if old_sets != sets or (self.recipe.validation.drawn and once_drawn_by != drawn_by and self.progress < 1):
            self.tally.best_score, self.tally.judged_by = -1, f"{sets}\n{drawn_by}"

    @property
    def progress(self) -> float:
        return self.recipe.budget.progress(self.tally.samples, self.tally.seconds)

    def fit(self, batches: Iterable[AnyBatch], validate: Callable[[], dict[str, float]], watch: Watcher) -> None:
        tally, leads, times = self.tally, self.accelerator.is_main_process, self.recipe.validation.times
        if leads and self.progress >= 1 and tally.best_score < 0:  # a budget that was cut, or new validation sets
            self._validate(validate)
        recent: list[Terms] = []
        stream, clock, saved = iter(batches), time.monotonic(), tally.seconds
        waited, logged = 0.0, tally.seconds
        while (before := self.progress) < 1:
            asked = time.monotonic()
            group = [next(stream) for _ in range(self.recipe.optimiser.batches_a_step)]
            waited += time.monotonic() - asked
            rate = rate_at(self.recipe.optimiser, tally.step, before)
            recent += self.stepper(group, rate)

            elapsed, clock = time.monotonic() - clock, time.monotonic()
            samples, seconds = self._agreed(sum(len(batch.images) for batch in group), elapsed)
            tally.step += 1
            tally.samples += samples
            tally.seconds += seconds

            validating = int(self.progress * times) > int(before * times)
            saving = validating or tally.seconds - saved > _SAVE_EVERY_SECONDS
            if not (saving or tally.step % _LOG_EVERY_STEPS == 0):
                continue
            if not self.stepper.finite:
                raise RecipeError(f"training diverged by step {tally.step}; lower optimiser.rate")
            row = {"step": tally.step, "samples": tally.samples, "seconds": round(tally.seconds, 1), "rate": rate}
            row |= {name: round(float(sum(terms[name] for terms in recent)) / len(recent), 4) for name in recent[0]}
            row["waiting"] = round(waited / max(tally.seconds - logged, 1e-9), 3)
            waited, logged = 0, tally.seconds
            recent.clear()
            saved = tally.seconds if saving else saved
            if leads:
                row |= self._validate(validate) if validating else {}
                self.run.log(row)
                if saving:
                    self.run.save(self.network, self.optimisers, tally)
                watch(min(self.progress, 1), row)

    def _agreed(self, samples: int, seconds: float) -> tuple[int, float]:
        """Every process must count alike, or they would stop at different steps."""
        if self.accelerator.num_processes > 1:
            counts = torch.tensor([samples, seconds * self.accelerator.is_main_process], device=self.accelerator.device)
            samples, seconds = self.accelerator.reduce(counts, "sum").tolist()
        return int(samples), seconds

    def _validate(self, validate: Callable[[], dict[str, float]]) -> dict[str, Any]:
        self.network.eval()
        scores = validate()
        self.network.train()
        mean = sum(scores.values()) / len(scores)
        if mean >= self.tally.best_score:
            self.tally.best_score = mean
            self.run.save_best(self.network, self.tally)
        return {"accuracy": round(mean, 2), "sets": {name: round(score, 2) for name, score in scores.items()}}
