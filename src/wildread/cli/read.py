"""`wildread read`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wildread.bulk import read_files
from wildread.cli import options
from wildread.cli.rows import CSV_HEADER, Format, csv_row, jsonl_row, text_row
from wildread.cli.terminal import tell
from wildread.errors import WildreadError
from wildread.reader import Reader
from wildread.runtime.pipeline import Decoding


def read(
    paths: Annotated[list[Path], Argument(help="Image files, or folders of them.", readable=False)],
    crop: Annotated[bool, Option("--crop", help="Each image is one word or line.")] = False,
    form: Annotated[Format, Option("--format", help="JSONL and CSV have one row a file.")] = Format.TEXT,
    min_confidence: Annotated[float, Option(min=0, max=1, help="Drop text under this, and keep its row.")] = 0,
    allow: options.Allow = None,
    pattern: options.Pattern = None,
    lexicon: options.Lexicon = None,
    model: options.Model = "vst",
    threads: options.Threads = None,
    device: options.Device = "cpu",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    decoding: options.DecodingOption = Decoding.FULL,
) -> None:
    """Read the text in images."""
    if not crop:
        raise WildreadError("this release reads crops of one word or line, not whole photos; add --crop")
    reader = Reader(model, threads=threads, device=device, prior=prior, rotate=rotate, decoding=decoding)
    entries = options.read_lexicon(lexicon)
    outcomes = read_files(reader, paths, min_confidence, allow=allow, pattern=pattern, lexicon=entries)
    with_path = len(paths) > 1 or paths[0].is_dir()
    as_row = {
        Format.TEXT: lambda outcome: text_row(outcome, with_path),
        Format.JSONL: jsonl_row,
        Format.CSV: csv_row,
    }

    if form is Format.CSV:
        print(CSV_HEADER)
    rows = failures = 0
    for outcome in outcomes:
        if outcome.note:
            tell(f"{outcome.path}: {outcome.note}")
        if outcome.error:
            tell(outcome.error)
            failures += 1
        if outcome.reading or outcome.error:
            rows += 1
            if (row := as_row[form](outcome)) is not None:
                print(row)
    if not rows:
        tell(f"no image in {', '.join(map(str, paths))}")
    if failures or not rows:
        raise Exit(1)
