"""`wildread data`"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from wildread.cli import label_options, options
from wildread.cli.terminal import progress_bar
from wildread.data.label_options import LabelOptions
from wildread.escaping import printable
from wildread.modelzoo.configs import RecogniserConfig

if TYPE_CHECKING:
    from wildread.evaluation.check import Counts

data = Typer(no_args_is_help=True, help="Work with label files.")

_MOST_CHARACTERS = 200


@data.command()
def check(
    labels: Annotated[list[Path], Argument(help="Label files of any format, or folders of them.")],
    sheet: Annotated[
        Path | None, Option(help="Where to write the contact sheet, as .html.", show_default="a temporary folder")
    ] = None,
    dispute: Annotated[bool, Option(help="Have the model list the labels it is sure are wrong.")] = True,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of lines.")] = False,
    model: options.Model = "vst",
    threads: options.Threads = None,
    label_format: label_options.Format = None,
    image_column: label_options.ImageColumn = None,
    text_column: label_options.TextColumn = None,
    image_root: label_options.ImageRoot = None,
    encoding: label_options.Encoding = None,
) -> None:
    """List each problem of a label file with its line, count its rows, and draw a contact sheet."""
    from wildread.data.label_filter import LabelFilter
    from wildread.evaluation.check import Check
    from wildread.evaluation.markup import check_target
    from wildread.evaluation.scores import open_sets
    from wildread.evaluation.sheet import write_sheet
    from wildread.modelzoo.folder import ModelFolder
    from wildread.reader import Reader

    if sheet:
        check_target(sheet)
    sets = open_sets(labels, LabelOptions(label_format, image_column, text_column, image_root, encoding))
    reader = Reader(model, threads=threads)
    checker = Check(
        LabelFilter(ModelFolder(model).config(RecogniserConfig, "model")),
        reader.crop_reader() if dispute else None,
        reader.threads,
    )
    with progress_bar() as bar:
        problems = list(checker.problems(sets, lambda rows, name, n: bar.track(rows, n, description=printable(name))))
    sheet = sheet or Path(tempfile.mkdtemp(prefix="wildread-"), "sheet.html")
    write_sheet(sheet, checker)
    if as_json:
        counts = {name: each.to_dict() for name, each in checker.counts.items()}
        print(json.dumps({"sets": counts, "problems": [p.to_dict() for p in problems], "sheet": str(sheet)}, indent=1))
    else:
        summary = (line for name, counts in checker.counts.items() for line in _summary(name, counts))
        for line in (*map(str, problems), *[""] * bool(problems), *summary, f"Contact sheet: {sheet}"):
            print(printable(line))
    if checker.failed:
        raise Exit(1)


def _summary(name: str, counts: Counts) -> Iterator[str]:
    from wildread.data.label_filter import RejectReason

    characters = "".join(sorted(counts.characters))
    more = "…" * (len(characters) > _MOST_CHARACTERS)
    yield f"{name} ({counts.format}): {counts.rows:,} rows, of which training would use {counts.usable:,}."
    yield f"  Labels are up to {counts.longest_label} long, of these characters: {characters[:_MOST_CHARACTERS]}{more}"
    for kind, count in counts.problems.most_common():
        handled = " (finetune takes these)" if kind in (RejectReason.CHARACTERS, RejectReason.UPRIGHT) else ""
        yield f"  {count:,} {'left out' if isinstance(kind, RejectReason) else 'to look at'}: {kind}{handled}"
    if not counts.problems:
        yield "  No problems." if counts.rows else "  It has no rows."
