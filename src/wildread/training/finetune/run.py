"""From a user's labelled crops to a model folder, within a time limit."""

import logging
import math
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from wildread.backends.onnx import OnnxBackend
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.data.sample import Sample
from wildread.errors import LabelError, WildreadError
from wildread.escaping import encodable
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.validation import ValidationSet
from wildread.export.recogniser import RecogniserExporter
from wildread.imaging.load import ImageLike
from wildread.modelzoo.configs import RecogniserConfig
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.reader import Reader
from wildread.recognition.model import RecognitionModel
from wildread.training.finetune.adapt import extend_alphabet, lookalikes
from wildread.training.finetune.destination import check_destination, drafts_of, still_free
from wildread.training.finetune.examples import Example, LeftOut, make_examples, read_rows
from wildread.training.finetune.fit import fit
from wildread.training.finetune.holdout import hold_out
from wildread.training.finetune.outcome import Comparison, Outcome
from wildread.training.finetune.stream import replay_settings
from wildread.training.loop import Watcher
from wildread.training.recipe import Budget
from wildread.training.start import with_tally
from wildread.training.tasks.recognition.validation import synthetic_set
from wildread.training.train import make_accelerator

log = logging.getLogger(__name__)

FEWEST_CROPS = 12
_LOADING_SHARE, _LEAST_TRAINING_SHARE = 0.15, 0.25
"""Of the time allowed."""
_SAMPLES_A_CROP, _AMPLE_SAMPLES = 500, 10_000
"""Past both of these, the crops are known by heart and more training is no use."""
_EXPORT_SECONDS, _EXPORT_PASSES = 14, 8
"""Export takes a fixed time, and as long as reading the validation crops this many times on one thread."""
_MOST_SLOWDOWN = 4
"""The fixed time grows with how long this process waits for a core, up to this factor."""
_ROWS_NAMED = 10
_RECIPE = "wildread finetune"

_Trial = Sequence[tuple[ImageLike, str]]


def finetune(
    data: Sequence[Path],
    out: Path,
    *,
    minutes: float = 10,
    model: str | Path = "vst",
    samples: int | None = None,
    overwrite: bool = False,
    labels: LabelOptions = BY_CONTENT,
    watch: Watcher = lambda progress, row: None,
    stopping: Callable[[], bool] = lambda: False,
    started: float | None = None,
) -> Outcome:
    """Tune `model` on label files, and write it to `out`.

    Args:
        minutes: for the whole job, from `started`, a `time.monotonic()` that is now by default.
        samples: end training after this many, if that comes sooner.
        stopping: asked at each step. Once it is true, the best weights so far are exported.
    """
    started, allowed = started or time.monotonic(), 60 * minutes
    if not 0 < minutes < math.inf or (samples is not None and samples < 1):
        raise WildreadError("minutes and samples must be numbers above 0")
    check_destination(out, overwrite)
    abandoned = drafts_of(out)  # any that outlast this whole run
    base, accelerator, threads = ModelFolder(model), make_accelerator(), torch.get_num_threads()
    if out.resolve() == base.path:
        raise WildreadError(f"{out} is the starting model, and the result may be worse; name a new folder")
    reader, config = Reader(base.path, threads=threads), base.config(RecogniserConfig, "model")
    base.file(WEIGHTS)
    base_model = RecognitionModel(OnnxBackend.of(base), config)

    examples, left_out = make_examples(
        read_rows(data, labels), base_model, config, threads, time.monotonic() + _LOADING_SHARE * allowed
    )
    _account_for(examples, left_out)
    texts = [example.crop.text for example in examples]
    new_characters = "".join(sorted(base_model.alphabet.missing("".join(texts))))
    apart = hold_out(texts, [hash(example.trimmed.pixels.tobytes()) for example in examples], new_characters)
    held = [example for number, example in enumerate(examples) if number in apart.held_out]
    taught = [example for number, example in enumerate(examples) if number not in apart.held_out]
    if not held:
        raise LabelError("no crop can be held out to measure on: each is a copy, or alone shows a new character")
    log.info("Training on %d crops, and holding out %d.", len(taught), len(held))
    if new_characters:
        log.info("New characters: %s", " ".join(new_characters))

    own = [sample for example in taught for sample in example.samples]
    torch.manual_seed(0)
    network = extend_alphabet(base, new_characters, lookalikes(new_characters, own, base_model))
    enough = samples or max(_SAMPLES_A_CROP * len(taught), _AMPLE_SAMPLES)
    clock, worked = time.monotonic(), time.thread_time()
    sets = _validation_sets(held, config, min(allowed, enough / 30))
    slowdown = min((time.monotonic() - clock) / max(time.thread_time() - worked, 0.01), _MOST_SLOWDOWN)
    trials: list[_Trial] = [[(x.crop.source, x.crop.text) for x in held], [(x.image, x.text) for x in sets[1].samples]]
    clock = time.monotonic()
    before = [_right(reader, trial) for trial in trials]
    reserve = _EXPORT_SECONDS * max(slowdown, 1) + _EXPORT_PASSES * (time.monotonic() - clock) * threads**0.5
    seconds = max(started + allowed - time.monotonic() - reserve, _LEAST_TRAINING_SHARE * allowed)

    tally = fit(network, own, sets[0], Budget(samples=enough, minutes=seconds / 60), accelerator, watch, stopping)
    interrupted = stopping()
    if not samples and tally.samples >= enough:
        log.info("Ending early: more training would make_example nothing more from %d crops.", len(taught))
    log.info("Exporting.")
    out = still_free(out, overwrite)
    exporter = RecogniserExporter(network.config, sets, base.calibration)
    exporter.export(network, out, with_tally(_history(base, data, len(taught)), tally))
    for draft in abandoned:
        shutil.rmtree(draft, ignore_errors=True)
    tuned = Reader(out, threads=threads)
    held_out, general = (Comparison(was, _right(tuned, trial)) for was, trial in zip(before, trials, strict=True))
    return Outcome(
        model=out, held_out=held_out, general=general, labels_apart=apart.labels_apart, trained_on=len(taught),
        samples=tally.samples, seconds=round(time.monotonic() - started, 1), new_characters=new_characters,
        left_out=left_out, interrupted=interrupted, tuned_before=base.training.get("recipe") == _RECIPE,
    )  # fmt: skip


def _account_for(examples: Sequence[Example], left_out: Sequence[LeftOut]) -> None:
    by_reason = defaultdict(list)
    for origin, reason in left_out:
        by_reason[reason].append(origin)
    for reason, origins in by_reason.items():
        for origin in origins[:_ROWS_NAMED]:
            log.warning("Left out, as %s: %s", reason, origin)
        if len(origins) > _ROWS_NAMED:
            log.warning("Left out %d more, as %s. --json lists them.", len(origins) - _ROWS_NAMED, reason)
    if len(examples) < FEWEST_CROPS:
        usable = f"{len(examples)} of {len(examples) + len(left_out)}"
        raise LabelError(f"fine-tuning needs {FEWEST_CROPS} labelled crops or more, and {usable} can be used")


def _validation_sets(held: Sequence[Example], config: RecogniserConfig, seconds: float) -> list[ValidationSet]:
    """The held-out crops, and synthetic ones: fewer for a short run, whose time would otherwise go on measuring."""
    own = [Sample(example.trimmed.pixels, example.crop.text) for example in held]
    synthetic = synthetic_set(replay_settings(config, 0), config, (), round(min(max(2 * seconds, 30), 300)))
    return [ValidationSet("held out", Protocol.EXACT, own), synthetic]


def _right(reader: Reader, trial: _Trial) -> list[bool]:
    readings = reader.read_crops(image for image, _ in trial)
    return [Protocol.EXACT.normalise(reading.text) == text for reading, (_, text) in zip(readings, trial, strict=True)]


def _history(base: ModelFolder, data: Sequence[Path], crops: int) -> dict[str, Any]:
    names = [encodable(path.resolve().name) for path in data]
    listed = ", ".join(f"`{name}`" for name in names)
    credit = f"Then fine-tuned on {crops:,} crops from {listed}, whose terms apply too."
    return base.training | {
        "recipe": _RECIPE,
        "real_sets": sorted({*base.training["real_sets"], *(Path(name).stem for name in names)}),
        "credit": f"{base.training['credit']}\n\n{credit}".strip(),
    }
