"""`wildread eval`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from wildread.cli import options
from wildread.cli.terminal import printable, progress_bar, tell
from wildread.evaluation.protocols import Protocol
from wildread.reader import Reader
from wildread.runtime.pipeline import Decoding

if TYPE_CHECKING:
    from wildread.evaluation.scores import Report


def evaluate(
    data: Annotated[list[Path], Argument(help="Parquet or tab-separated label files, or folders of them.")],
    protocol: Annotated[Protocol, Option(help="What counts as the same text.")] = Protocol.EXACT,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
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
    """Measure word accuracy on labelled crops."""
    from wildread.evaluation import scores

    reader = Reader(model, threads=threads, device=device, prior=prior, rotate=rotate, decoding=decoding)
    with progress_bar() as bar:
        report = scores.evaluate(
            reader, data, protocol, lambda crops, name: bar.track(crops, description=printable(name)),
            allow=allow, pattern=pattern, lexicon=options.read_lexicon(lexicon),
        )  # fmt: skip
    errors = [error for score in report.sets.values() for error in score.errors]
    for error in errors:
        tell(f"{error} (counted as wrong)")
    print(json.dumps(report.to_dict(), indent=1) if as_json else _table(report))
    if errors:
        raise Exit(1)


def _table(report: "Report") -> str:
    rows = [(f"protocol {report.protocol}", "crops", "skipped", "accuracy", "1 - NED")]
    rows += [
        (
            printable(name),
            str(score.count),
            str(score.skipped),
            f"{score.accuracy:.1f}",
            f"{score.similarity:.1f}",
        )
        for name, score in report.sets.items()
    ]
    rows.append(("mean", "", "", f"{report.mean:.1f}", f"{report.mean_similarity:.1f}"))
    width = max(len(row[0]) for row in rows)
    return "\n".join(name.ljust(width) + "".join(cell.rjust(10) for cell in cells) for name, *cells in rows)
