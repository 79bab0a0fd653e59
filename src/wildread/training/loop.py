"""The one training loop."""

import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator

from wildread.errors import RecipeError
from wildread.training.batches import Batch
from wildread.training.detection import SceneBatch
from wildread.training.loss import objective
from wildread.training.optimisers import make_optimisers, rate_at
from wildread.training.recipe import Recipe
from wildread.training.run_folder import Network, RunFolder, Tally

_LOG_EVERY_STEPS = 20
_SAVE_EVERY_SECONDS = 30

Watcher = Callable[[float, dict[str, Any]], None]
"""Told the share of the budget that is spent, and the newest row of the metrics log."""


class _Taught(torch.nn.Module):
    """accelerate lowers the precision of the module that it is given. Validation and export need all of it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.network(*inputs)


class Trainer:
    def __init__(self, recipe: Recipe, network: Network, run: RunFolder, accelerator: Accelerator) -> None:
        self.recipe, self.run, self.accelerator = recipe, run, accelerator
        self.network = network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
        self.optimisers = make_optimisers(network, recipe.optimiser, dtype)
        self.tally = run.resume(network, self.optimisers) if run.checkpoint.exists() else Tally()
        judge = recipe.validation.model_dump_json(exclude={"times"})
        if self.tally.judged_by != judge:  # scores on other sets don't compare
            self.tally.best_score, self.tally.judged_by = -1, judge
        self.model = accelerator.prepare_model(_Taught(network))
        self.scaler = accelerator.scaler or torch.amp.GradScaler(enabled=False)
        self.objective = objective(network)

    @property
    def progress(self) -> float:
        return self.recipe.budget.progress(self.tally.samples, self.tally.seconds)

    def fit(
        self, batches: Iterable[Batch | SceneBatch], validate: Callable[[], dict[str, float]], watch: Watcher
    ) -> None:
        tally, leads, times = self.tally, self.accelerator.is_main_process, self.recipe.validation.times
        if leads and self.progress >= 1 and tally.best_score < 0:  # a budget that was cut, or new validation sets
            self._validate(validate)
        recent: list[dict[str, torch.Tensor]] = []
        stream, clock, saved = iter(batches), time.monotonic(), tally.seconds
        while (before := self.progress) < 1:
            group = [next(stream) for _ in range(self.recipe.optimiser.batches_a_step)]
            rate = rate_at(self.recipe.optimiser, tally.step, before)
            for batch in group:
                with nullcontext() if batch is group[-1] else self.accelerator.no_sync(self.model):
                    recent.append(self._add_gradients(batch, 1 / len(group)))
            self._step(rate)

            # Every process must count alike, or they would stop at different steps.
            elapsed, clock = time.monotonic() - clock, time.monotonic()
            seen = sum(len(batch.images) for batch in group)
            counts = torch.tensor([seen, elapsed * leads], device=self.accelerator.device)
            samples, seconds = self.accelerator.reduce(counts, "sum").tolist()
            tally.step += 1
            tally.samples += int(samples)
            tally.seconds += seconds

            validating = int(self.progress * times) > int(before * times)
            saving = validating or tally.seconds - saved > _SAVE_EVERY_SECONDS
            if not (saving or tally.step % _LOG_EVERY_STEPS == 0):
                continue
            row = {"step": tally.step, "samples": tally.samples, "seconds": round(tally.seconds, 1), "rate": rate}
            row |= {name: round(float(sum(terms[name] for terms in recent)) / len(recent), 4) for name in recent[0]}
            recent.clear()
            saved = tally.seconds if saving else saved
            if leads:
                row |= self._validate(validate) if validating else {}
                self.run.log(row)
                if saving:
                    self.run.save(self.network, self.optimisers, tally)
                watch(min(self.progress, 1), row)

    def _add_gradients(self, batch: Batch | SceneBatch, weight: float) -> dict[str, torch.Tensor]:
        batch = type(batch)(*(tensor.to(self.accelerator.device, non_blocking=True) for tensor in batch))
        terms = self.objective(self.model, batch)
        loss = torch.stack(list(terms.values())).sum()
        self.accelerator.backward(loss * weight)
        return {name: term.detach() for name, term in ({"loss": loss} | terms).items()}

    def _step(self, rate: float) -> None:
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        if norm.isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
        elif not self.scaler.is_enabled():  # in float16, an overflow only means that the scale must fall
            raise RecipeError(f"training diverged at step {self.tally.step}; lower optimiser.rate")
        self.scaler.update()
        self.network.zero_grad()

    def _validate(self, validate: Callable[[], dict[str, float]]) -> dict[str, Any]:
        self.network.eval()
        scores = validate()
        self.network.train()
        mean = sum(scores.values()) / len(scores)
        if mean >= self.tally.best_score:
            self.tally.best_score = mean
            self.run.save_best(self.network, self.tally)
        return {"accuracy": round(mean, 2), "sets": {name: round(score, 2) for name, score in scores.items()}}
