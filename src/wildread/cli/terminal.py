"""Messages and progress on stderr."""

import sys
from typing import TYPE_CHECKING

from wildread.escaping import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def tell(message: str) -> None:
    print(f"wildread: {printable(message)}", file=sys.stderr)


def progress_bar() -> Progress:
    """Shown only on a terminal."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(text_format_no_percentage="{task.completed}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,
        disable=not sys.stderr.isatty(),
    )
