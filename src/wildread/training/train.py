"""`wildread train`: start or resume a run, spend its budget, and export the best weights."""

import json
import logging
import os
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs
from safetensors.torch import load_file

from wildread.errors import RecipeError
from wildread.files import clear_drafts, locked
from wildread.modelzoo.folder import ModelFolder, check_name_is_free
from wildread.parallel import usable_cores
from wildread.training.accel.echo import echoed
from wildread.training.checkpoint import RunFolder, read_header
from wildread.training.curves import draw_curves
from wildread.training.loop import Trainer, Watcher
from wildread.training.recipe import Recipe, read_recipe
from wildread.training.start import take_weights, with_recipe, with_tally
from wildread.training.tasks.task import Task, task_for

log = logging.getLogger(__name__)


def train(recipe_path: Path, out: Path, watch: Watcher = lambda progress, row: None) -> Path | None:
    """Returns the model folder. Of several processes, only the first writes anything, and the rest return None."""
    check_name_is_free(out)
    recipe, run, accelerator = read_recipe(recipe_path), RunFolder(out), make_accelerator()
    if not accelerator.is_main_process:
        logging.getLogger("wildread").setLevel(logging.ERROR)
        fit(recipe, run, accelerator, watch)
        return None
    if out.exists() and any(out.iterdir()) and not any(p.exists() for p in (run.lock, run.history, run.checkpoint)):
        raise RecipeError(f"{out} has files in it and is not a training run; choose another folder")
    with locked(run.lock, RecipeError(f"another run is writing to {out}")):
        task = fit(recipe, run, accelerator, watch, recipe_path)
        log.info("Exporting.")
        task.network.load_state_dict(load_file(run.best))
        history = with_tally(json.loads(run.history.read_bytes()), read_header(run.best)[1])
        task.export(run.model, history)
    return run.model


def make_accelerator() -> Accelerator:
    gpu = torch.cuda.is_available()
    if not gpu:  # denormals make some CPUs many times slower as weights decay
        torch.set_flush_denormal(True)
    handlers = [DistributedDataParallelKwargs(gradient_as_bucket_view=True)]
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
    loader = torch.utils.data.DataLoader(task.stream(seed), batch_size=None, num_workers=workers, pin_memory=on_gpu)
    showings = recipe.data.showings
    trainer.fit(echoed(loader, showings, accelerator.device, seed) if showings > 1 else loader, task.validate, report)
    accelerator.end_training()
    return task
