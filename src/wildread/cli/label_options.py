"""The options of every command that reads label files, in the order of `LabelOptions`' fields."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wildread.data.label_options import LabelFormat

_PANEL = "Label files (seldom needed)"

Format = Annotated[
    LabelFormat | None,
    Option(
        "--label-format",
        metavar="FORMAT",
        help=f"One of {', '.join(LabelFormat)}.",
        show_default="by content",
        rich_help_panel=_PANEL,
    ),
]
ImageColumn = Annotated[
    str | None, Option("--image-column", help="The images' column: a name, or a number from 1.", rich_help_panel=_PANEL)
]
TextColumn = Annotated[
    str | None, Option("--text-column", help="The labels' column: a name, or a number from 1.", rich_help_panel=_PANEL)
]
ImageRoot = Annotated[
    Path | None,
    Option(
        "--image-root",
        exists=True,
        file_okay=False,
        help="The folder that the images' paths start from.",
        rich_help_panel=_PANEL,
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        "--encoding",
        help="Of files that aren't Unicode, such as cp1251 or shift_jis.",
        show_default="cp1252, checked against the images",
        rich_help_panel=_PANEL,
    ),
]
