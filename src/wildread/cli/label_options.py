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
        help="Such as cp1251 or shift_jis.",
        show_default="UTF-8, UTF-16 or Windows-1252",
        rich_help_panel=_PANEL,
    ),
]
