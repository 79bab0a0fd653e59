"""The `wildread` command."""

import io
import logging
import sys
import warnings
from typing import Annotated

import typer

from wildread.cli.data import data
from wildread.cli.evaluate import evaluate
from wildread.cli.explain import explain
from wildread.cli.finetune import finetune
from wildread.cli.read import read
from wildread.cli.serve import serve
from wildread.cli.synth import synth
from wildread.cli.terminal import tell
from wildread.cli.train import pack, train
from wildread.errors import WildreadError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(read)
app.command("eval")(evaluate)
app.command()(finetune)
app.command()(train)
app.command()(pack)
app.command()(synth)
app.add_typer(data, name="data")
app.command()(explain)
app.command()(serve)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"wildread {version('wildread')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Read text in images."""


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("wildread")
    log.handlers, log.propagate = [_ToStderr()], False
    log.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: tell(str(message))  # one may hold a file's name
    try:
        app(prog_name="wildread")
    except WildreadError as error:
        tell(str(error))
        sys.exit(2)
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(2)
