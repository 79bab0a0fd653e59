"""`wildread eval`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wildread.cli import label_options, options
from wildread.cli.terminal import progress_bar, tell
from wildread.data.label_options import LabelOptions
from wildread.escaping import printable
from wildread.evaluation.protocols import Protocol
from wildread.reader import Reader
from wildread.recognition.recogniser import Decoding


def evaluate(
    data: Annotated[list[Path], Argument(help="Label files of crops or photos, in any format, or folders of them.")],
    protocol: Annotated[
        Protocol | None, Option(help="What counts as the same text.", show_default="exact; 36 for photos")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    page: Annotated[
        Path | None, Option("--report", help="Write an .html page of mistakes and safe thresholds.")
    ] = None,
    corrupt: Annotated[
        bool, Option("--corrupt", help="Score under rising blur, noise, JPEG, perspective and occlusion too.")
    ] = False,
    attack: Annotated[
        list[int] | None,
        Option(min=0, max=255, help="Score under an adversarial change of at most N grey levels too.", metavar="N"),
    ] = None,
    attack_steps: Annotated[int, Option(min=1, help="The attack's steps.")] = 20,
    crop: Annotated[bool, Option("--crop", help="Cut the labelled words out of photos, and score them.")] = False,
    allow: options.Allow = None,
    pattern: options.Pattern = None,
    lexicon: options.Lexicon = None,
    model: options.Model = "vst",
    detector: options.Detector = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    languages: options.Languages = None,
    decoding: options.DecodingOption = Decoding.FULL,
    label_format: label_options.Format = None,
    image_column: label_options.ImageColumn = None,
    text_column: label_options.TextColumn = None,
    image_root: label_options.ImageRoot = None,
    encoding: label_options.Encoding = None,
) -> None:
    """Measure accuracy on labelled crops or photos."""
    from wildread.evaluation.markup import check_target
    from wildread.evaluation.page import write_report
    from wildread.evaluation.run import Evaluation
    from wildread.evaluation.tables import attack_table, corruption_table, score_tables

    if page:
        check_target(page)
    labels = LabelOptions(label_format, image_column, text_column, image_root, encoding)
    reader = Reader(
        model,
        detector=detector,
        threads=threads,
        device=device,
        prior=prior,
        rotate=rotate,
        languages=languages,
        decoding=decoding,
    )
    with progress_bar() as bar:
        report = Evaluation(
            reader, protocol, lambda results, name, count: bar.track(results, count, description=printable(name)),
            allow=allow, pattern=pattern, lexicon=options.read_lexicon(lexicon),
        ).run(data, labels, crop, corrupt, attack or (), attack_steps)  # fmt: skip
    for error in report.errors:
        tell(f"{error} (counted as wrong)")
    tables = [*score_tables(report), *(corruption_table(*each) for each in report.corrupted.items())]
    tables += [attack_table(*each) for each in report.attacked.items()]
    print(json.dumps(report.to_dict(), indent=1) if as_json else "\n\n".join(map(_aligned, tables)))
    if page:
        write_report(page, report, model)
        tell(f"Wrote {page}")
    if report.errors:
        raise Exit(1)


def _aligned(table: list[list[str]]) -> str:
    rows = [list(map(printable, row)) for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        name.ljust(first) + "".join(cell.rjust(max(width + 2, 10)) for cell, width in zip(cells, widths, strict=True))
        for name, *cells in rows
    )
