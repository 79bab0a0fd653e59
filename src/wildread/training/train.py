"""`wildread train`: start or resume a run, spend its budget, and export the best weights."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs, KwargsHandler
from safetensors.torch import load_file

from wildread.errors import RecipeError
from wildread.files import clear_drafts, locked, replacing
from wildread.modelzoo.folder import ModelFolder, check_name_is_free
from wildread.parallel import usable_cores
from wildread.training.accel.echo import echoed
from wildread.training.checkpoint import RunFolder, read_header
from wildread.training.curves import draw_curves
from wildread.training.loop import Trainer, Watcher
from wildread.training.recipe import Recipe, read_stages
from wildread.training.self_labels import with_self_labels
from wildread.training.start import likely_twins, start_as_twins, take_weights, with_recipe, with_tally
from wildread.training.tasks.task import Stream, Task, task_for

log = logging.getLogger(__name__)


def train(
    recipe_path: Path,
    out: Path,
    watch: Watcher = lambda progress, row: None,
    first: str | None = None,
    start: str | None = None,
    export: bool = True,
) -> Path | None:
    """Returns the model folder. Of several processes, only the first writes anything, and the rest return None.

    `first` is the stage to begin at, and `start` a model to begin from. Without `export`, the last stage is left for
    another call to export, and the result is None.
    """
    check_name_is_free(out)
    stages, run, accelerator = read_stages(recipe_path, first, start), RunFolder(out), make_accelerator()
    if not accelerator.is_main_process:
        logging.getLogger("wildread").setLevel(logging.ERROR)
        _run_stages(stages, run, accelerator, watch)
        return None
    signs = run.lock, run.history, run.checkpoint, run.stages, run.self_labels
    if out.exists() and any(out.iterdir()) and not any(path.exists() for path in signs):
        raise RecipeError(f"{out} has files in it and is not a training run; choose another folder")
    if (run.checkpoint if any(stages) else run.stages).exists():
        raise RecipeError(f"{out} holds a run {'without' if any(stages) else 'in'} stages; choose another folder")
    with locked(run.lock, RecipeError(f"another run is writing to {out}")):
        _run_stages(stages, run, accelerator, watch, recipe_path, export)
    return run.model if export else None


def _run_stages(
    stages: dict[str, Recipe],
    run: RunFolder,
    accelerator: Accelerator,
    watch: Watcher,
    recipe_path: Path | None = None,
    export: bool = True,
) -> None:
    """Each stage is a run of its own, which starts from the model that the one before has exported."""
    names = list(stages)
    begun = max((number for number, name in enumerate(names) if run.stage(name).checkpoint.exists()), default=0)
    for number, name in list(enumerate(names))[begun:]:
        recipe, folder = stages[name], run.stage(name)
        if number:
            recipe = recipe.model_copy(update={"start": str(run.stage(names[number - 1]).model.resolve())})
        if name:
            log.info("Stage %d of %d: %s.", number + 1, len(names), name)
        with accelerator.main_process_first():
            recipe = with_self_labels(recipe, run.self_labels.resolve())
        task = fit(recipe, folder, accelerator, watch, recipe_path)
        if name == names[-1]:
            accelerator.end_training()
        if recipe_path and (export or name != names[-1]):
            _export(task, folder, run)
        if name != names[-1]:
            accelerator.wait_for_everyone()


def _export(task: Task, stage: RunFolder, run: RunFolder) -> None:
    log.info("Exporting.")
    task.network.load_state_dict(load_file(stage.best))
    task.export(stage.model, with_tally(json.loads(stage.history.read_bytes()), read_header(stage.best)[1]))
    if stage is not run:
        clear_drafts(run.path)
        with replacing(run.model) as draft:
            shutil.copytree(stage.model, draft)


def make_accelerator() -> Accelerator:
    gpu = torch.cuda.is_available()
    if not gpu:  # denormals make some CPUs many times slower as weights decay
        torch.set_flush_denormal(True)
    # The other processes wait while the first labels crops or exports a stage.
    patient = InitProcessGroupKwargs(None, timeout=timedelta(hours=6))
    handlers: list[KwargsHandler] = [DistributedDataParallelKwargs(gradient_as_bucket_view=True), patient]
    accelerator = Accelerator(cpu=not gpu, mixed_precision=_precision(gpu), kwargs_handlers=handlers)
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(_cores_each())
    return accelerator


def _precision(gpu: bool) -> str:
    """bfloat16 is slower than float32 unless the chip has instructions for it."""
    if gpu:
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "no"


def _cores_each() -> int:
    return max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def fit(
    recipe: Recipe, run: RunFolder, accelerator: Accelerator, watch: Watcher, recipe_path: Path | None = None
) -> Task:
    """Spend the budget, and export nothing. Of several processes, only the first is given `recipe_path`."""
    torch.manual_seed(recipe.seed)
    task = task_for(recipe, judging=recipe_path is not None, stored=run.network_for(recipe.model))
    start = ModelFolder(recipe.start) if recipe.start and not run.checkpoint.exists() else None
    if start:
        take_weights(task.network, start, recipe.start_parts)
        ours, theirs = (getattr(config, "characters", "") for config in (task.network.config, start.network))
        start_as_twins(task.network, likely_twins(ours, theirs))
    trainer = Trainer(recipe, task.network, run, accelerator)
    tally = trainer.tally
    if recipe_path:
        clear_drafts(run.path)
        run.forget_after(tally.step)
        if trainer.progress >= 1:
            log.info("This run has spent its budget. To train on, raise it; to start anew, choose another folder.")
        else:
            if tally.step:
                log.info("Resuming at step %d, after %d samples.", tally.step, tally.samples)
            before = json.loads(run.history.read_bytes()) if tally.step else start.training if start else {}
            run.note_start(recipe.to_toml(), with_recipe(before, recipe, recipe_path.name), task.left_out)

    def report(progress: float, row: dict[str, Any]) -> None:
        if "accuracy" in row:
            draw_curves(run.rows(), run.curves)
        watch(progress, row)

    on_gpu = accelerator.device.type != "cpu"
    workers = recipe.workers if recipe.workers is not None else _cores_each() - 1 if on_gpu else 0
    seed = f"{recipe.seed} {accelerator.process_index} {tally.step}"
    batches: Iterable[Any] = torch.utils.data.DataLoader(
        Stream(task.batches, seed),
        batch_size=None,
        num_workers=workers,
        pin_memory=on_gpu,
        in_order=not on_gpu,
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,  # shares the real crops
    )
    if recipe.data.showings > 1 if recipe.data.showings else on_gpu:
        batches = echoed(batches, recipe.data.showings, accelerator.device, seed)
    trainer.fit(batches, task.validate, report)
    return task
