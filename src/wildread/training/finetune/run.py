"""From a user's labelled crops or photos to a model folder, within a time limit."""

import logging
import math
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch

from wildread.backends.onnx import OnnxBackend
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.errors import LabelError, WildreadError
from wildread.files import replacing
from wildread.modelzoo.configs import RecogniserConfig
from wildread.modelzoo.folder import WEIGHTS
from wildread.reader import Reader
from wildread.recognition.loading import recogniser_folders
from wildread.recognition.model import RecognitionModel
from wildread.training.finetune.dataset import FEWEST, account_for, split
from wildread.training.finetune.destination import check_destination, check_spares, drafts_of, still_free
from wildread.training.finetune.examples import make_examples, read_rows
from wildread.training.finetune.fit import Session
from wildread.training.finetune.measure import measure
from wildread.training.finetune.networks import RECIPE, Networks
from wildread.training.finetune.outcome import Comparison, Outcome
from wildread.training.loop import Watcher
from wildread.training.train import make_accelerator

log = logging.getLogger(__name__)

_LOADING_SHARE, _LEAST_TRAINING_SHARE = 0.15, 0.25
"""Of the time allowed."""
_SAMPLES_A_CROP, _AMPLE_SAMPLES = 500, 20_000
"""Past both of these, the crops are known by heart and more training is no use."""
_EXPORT_PASSES = 5
"""Besides a fixed time, export takes as long as measuring this many times on one thread."""
_MOST_SLOWDOWN = 4
"""The fixed time grows with how long this process waits for a core, up to this factor."""


def finetune(
    data: Sequence[Path],
    out: Path,
    *,
    minutes: float = 10,
    model: str | Path = "vst",
    samples: int | None = None,
    overwrite: bool = False,
    find_only_labelled: bool = False,
    adversarial: int = 0,
    labels: LabelOptions = BY_CONTENT,
    watch: Watcher = lambda progress, row: None,
    stopping: Callable[[], bool] = lambda: False,
    started: float | None = None,
) -> Outcome:
    """Tune `model` on label files, and write it to `out`.

    Args:
        minutes: for the whole job, from `started`, a `time.monotonic()` that is now by default.
        samples: end training after this many for the word recogniser, if that comes sooner.
        find_only_labelled: teach the detector that all text outside the photos' boxes is background.
        adversarial: also train on adversarial changes of at most this many grey levels.
        stopping: asked at each step. Once it is true, the best weights so far are exported.
    """
    started, allowed = started or time.monotonic(), 60 * minutes
    if not 0 < minutes < math.inf or (samples is not None and samples < 1):
        raise WildreadError("minutes and samples must be numbers above 0")
    check_destination(out, overwrite)
    abandoned = drafts_of(out)  # any that outlast this whole run
    (base, base_lines), accelerator, threads = recogniser_folders(model), make_accelerator(), torch.get_num_threads()
    check_spares(out, filter(None, (base, base_lines)))
    reader, config = Reader(model, threads=threads), base.config(RecogniserConfig, "model")
    base.file(WEIGHTS)
    base_model = RecognitionModel(OnnxBackend.of(base), config)

    deadline = time.monotonic() + _LOADING_SHARE * allowed
    rows = read_rows(data, labels, threads, deadline - _LOADING_SHARE * allowed / 2)
    examples, left_out = make_examples(rows.crops, base_model, config, threads, deadline)
    account_for(examples, left_out)
    new_characters = "".join(sorted(base_model.alphabet.missing("".join(each.crop.text for each in examples))))
    dataset = split(rows, examples, new_characters)
    if find_only_labelled and not dataset.held_photos:
        raise LabelError(f"--find-only-labelled needs {FEWEST} or more photos with labelled boxes")
    log.info("Training on %d crops, and holding out %d.", len(dataset.taught), len(dataset.held))
    if new_characters:
        log.info("New characters: %s", " ".join(new_characters))

    torch.manual_seed(0)
    enough = samples or max(_SAMPLES_A_CROP * len(dataset.taught), _AMPLE_SAMPLES)
    clock, worked = time.monotonic(), time.thread_time()
    networks = Networks(reader, base_model, dataset, new_characters, find_only_labelled, min(allowed, enough / 30))
    slowdown = min((time.monotonic() - clock) / max(time.thread_time() - worked, 0.01), _MOST_SLOWDOWN)
    held = [(each.crop.source, each.crop.text) for each in dataset.held]
    trials = held, [(each.image, each.text) for each in networks.sets[1].samples], dataset.held_photos
    clock = time.monotonic()
    before = measure(reader, *trials)
    reserve = networks.export_seconds * max(slowdown, 1) + _EXPORT_PASSES * (time.monotonic() - clock) * threads**0.5
    end = max(started + allowed - reserve, time.monotonic() + _LEAST_TRAINING_SHARE * allowed)

    tally = networks.fit(enough, end, Session(accelerator, watch, stopping, adversarial))
    interrupted = stopping()
    if not samples and tally.samples >= enough:
        log.info("Ending early: more training would teach nothing more from %d crops.", len(dataset.taught))
    log.info("Exporting.")
    out = still_free(out, overwrite)
    with replacing(out) as draft:
        networks.export(draft, data)
    for draft in abandoned:
        shutil.rmtree(draft, ignore_errors=True)
    after = measure(Reader(out, threads=threads), *trials)
    held_out, general, boxes, surest_line = (Comparison(*marks) for marks in zip(before, after, strict=True))
    return Outcome(
        model=out, held_out=held_out, general=general, labels_apart=dataset.labels_apart,
        trained_on=len(dataset.taught), samples=tally.samples, seconds=round(time.monotonic() - started, 1),
        new_characters=new_characters, left_out=left_out, interrupted=interrupted,
        tuned_before=base.training.get("recipe") == RECIPE, photos=len(dataset.taught_photos),
        boxes=boxes if boxes.crops else None, surest_line=surest_line if find_only_labelled else None,
    )  # fmt: skip
