"""`wildread train`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wildread.cli.terminal import progress_bar, tell
from wildread.errors import needing_extra


def train(
    recipe: Annotated[Path, Argument(help="A TOML recipe.")],
    out: Annotated[Path, Option(help="The run's folder. Give it again to resume.")],
) -> None:
    """Train a recogniser, or resume a run, and export it."""
    with needing_extra("train", "training"):
        from wildread.training.train import train as run

    with progress_bar() as bar:
        task = bar.add_task("starting", total=1)

        def watch(progress: float, row: dict[str, Any]) -> None:
            bar.update(task, completed=progress, description=f"{row['samples']:,} samples, loss {row['loss']:.2f}")
            if "accuracy" in row:
                sets = ", ".join(f"{name} {score:.1f}" for name, score in row["sets"].items())
                tell(f"{progress:.0%}, {row['samples']:,} samples: accuracy {row['accuracy']:.1f} ({sets})")

        model = run(recipe, out, watch)
    if model:
        print(model)
