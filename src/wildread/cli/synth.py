"""`wildread synth`"""

import itertools
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from wildread.cli.terminal import progress_bar, tell
from wildread.errors import needing_extra


def synth(
    out: Annotated[Path, Option(help="A new folder for the images, labels.tsv and a contact sheet.")],
    count: Annotated[int, Option(min=1, help="How many crops.")] = 1000,
    seed: Annotated[int, Option(help="The same seed and fonts give the same crops.")] = 0,
    fonts: Annotated[
        list[Path] | None, Option(help="A folder of fonts; may be repeated.", show_default="the system's")
    ] = None,
    kind: Annotated[list[str] | None, Option(help="Draw only this kind, such as plate; may be repeated.")] = None,
    backgrounds: Annotated[Path | None, Option(help="Scene Parquet files to cut text-free patches from.")] = None,
) -> None:
    """Draw labelled training crops."""
    with needing_extra("train", "drawing"):
        from wildread.data.backgrounds import text_free_patches
        from wildread.synth.dataset import write_dataset
        from wildread.synth.fonts import FontPool
        from wildread.synth.generator import Generator

    patches = list(text_free_patches(backgrounds)) if backgrounds else []
    generator = Generator(FontPool(fonts or ()), seed, patches, dict.fromkeys(kind, 1.0) if kind else None)
    start = time.monotonic()
    with progress_bar() as bar:
        labels = write_dataset(bar.track(itertools.islice(generator, count), count, description="drawing"), out)
    tell(f"drew and saved {count:,} crops, {count / (time.monotonic() - start):,.0f} a second")
    print(labels)
