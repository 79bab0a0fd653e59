"""`wildread finetune`"""

import json
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wildread.cli import label_options
from wildread.cli.terminal import progress_bar, tell
from wildread.data.label_options import LabelOptions
from wildread.errors import needing_extra
from wildread.escaping import printable

if TYPE_CHECKING:
    from wildread.training.finetune.outcome import Outcome


def finetune(
    data: Annotated[list[Path], Argument(help="Label files, or folders of them.")],
    out: Annotated[Path, Option(help="The model folder to write.")],
    minutes: Annotated[float, Option(help="The time for the whole command.")] = 10,
    model: Annotated[str, Option(help="The model to start from: a shipped model's name, or a folder.")] = "vst",
    find_only_labelled: Annotated[
        bool,
        Option("--find-only-labelled", help="From photos, learn to pass over all text that is unlike the labelled."),
    ] = False,
    adversarial: Annotated[
        int, Option(min=0, max=255, help="Train against adversarial changes of N grey levels too.", metavar="N")
    ] = 0,
    samples: Annotated[
        int | None, Option(min=1, help="End training after this many samples, if that comes first.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model that is at --out.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    label_format: label_options.Format = None,
    image_column: label_options.ImageColumn = None,
    text_column: label_options.TextColumn = None,
    image_root: label_options.ImageRoot = None,
    encoding: label_options.Encoding = None,
) -> None:
    """Teach a model your own text, from 12 labelled crops or photos up. Ctrl-C keeps the best so far."""
    started = time.monotonic()
    labels = LabelOptions(label_format, image_column, text_column, image_root, encoding)
    with _CtrlC() as ctrl_c, progress_bar() as bar:
        task = bar.add_task("loading", total=1)
        with needing_extra("train", "fine-tuning"):
            from wildread.training.finetune.run import finetune as run

        def watch(progress: float, row: dict[str, Any]) -> None:
            bar.update(task, completed=progress, description=f"{row['part']}, loss {row['loss']:.2f}")
            if "accuracy" in row:
                tell(
                    f"{progress:.0%}, {row['samples']:,} samples: about {row['accuracy']:.0f}% right on held-out crops"
                )

        outcome = run(
            data, out, minutes=minutes, model=model, samples=samples, overwrite=overwrite, labels=labels,
            find_only_labelled=find_only_labelled, adversarial=adversarial, watch=watch, stopping=ctrl_c.stopping,
            started=started,
        )  # fmt: skip
    print(json.dumps(outcome.to_dict(), indent=1) if as_json else _summary(outcome))


class _CtrlC:
    """Once there is something to keep, the first Ctrl-C only asks for a stop, and so can't break an export."""

    def __init__(self) -> None:
        self.steps_begun, self.pressed = 0, False

    def stopping(self) -> bool:
        """Asked before each step."""
        self.steps_begun += 1
        return self.pressed

    def __enter__(self) -> _CtrlC:
        self._usual = signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        signal.signal(signal.SIGINT, self._usual)
        if kind is KeyboardInterrupt:
            tell("Stopped." if self.steps_begun else "Stopped before any training, so no model was written.")

    def _handle(self, *_: object) -> None:
        if self.pressed or not self.steps_begun:
            raise KeyboardInterrupt
        self.pressed = True
        with suppress(RuntimeError):  # if the signal came in the middle of another write to stderr
            tell("Stopping, and keeping the best so far. Ctrl-C again drops it.")


def _summary(outcome: Outcome) -> str:
    named = {
        "your held-out crops": outcome.held_out,
        "boxes in whole photos": outcome.boxes,
        "a photo's surest line": outcome.surest_line,
        "other, synthetic text": outcome.general,
    }
    parts = {name: part for name, part in named.items() if part}
    lines = [f"{'read exactly':22}{'count':>8}{'before':>9}{'after':>9}"]
    lines += [f"{name:22}{part.crops:8}{part.before:8.1f}%{part.after:8.1f}%" for name, part in parts.items()]
    lines += ["", *outcome.remarks()]
    if outcome.left_out:
        lines.append(f"Rows left out: {len(outcome.left_out):,}.")
    took = f"{outcome.samples:,} samples, {outcome.seconds / 60:.1f} minutes{', stopped early' * outcome.interrupted}"
    return "\n".join([*lines, f"Wrote {printable(str(outcome.model))} ({took})."])
