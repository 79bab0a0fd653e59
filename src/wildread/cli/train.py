"""`wildread train` and `wildread pack`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wildread.cli.terminal import progress_bar, tell
from wildread.errors import needing_extra

RecipeFile = Annotated[Path, Argument(help="A TOML recipe.")]
FromStage = Annotated[
    str | None, Option(help="Pass over the stages before this one. It needs --start.", metavar="NAME")
]
Start = Annotated[str | None, Option(help="A model to start from, in place of the recipe's.", metavar="MODEL")]


def train(
    recipe: RecipeFile,
    out: Annotated[Path, Option(help="The run's folder. Give it again to resume.")],
    from_stage: FromStage = None,
    start: Start = None,
    export: Annotated[bool, Option(help="Export needs no GPU, so it can be left to a run elsewhere.")] = True,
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

        model = run(recipe, out, watch, from_stage, start, export)
    if model:
        print(model)


def pack(
    recipe: RecipeFile,
    out: Annotated[Path, Option(help="A new folder.")],
    megabytes: Annotated[float, Option(min=0.1, help="Its greatest size. Sets and fonts are thinned to fit.")],
    from_stage: FromStage = None,
    start: Start = None,
) -> None:
    """Pack a recipe with its data and fonts, to train on a machine with no network."""
    with needing_extra("train", "packing"):
        from wildread.training.pack.run import pack as run

    print(run(recipe, out, megabytes, from_stage, start))
