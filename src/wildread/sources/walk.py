"""The files under some paths, in a stable order."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from wildread.sources.names import NameCounter

STDIN = Path("-")


class File(NamedTuple):
    """One with an error or a note can't be opened."""

    path: str
    in_folder: bool = False
    error: str | None = None
    note: str | None = None
    pages: Sequence[int] = ()
    """The pages to read, if not all."""

    @property
    def is_stdin(self) -> bool:
        return self.path == str(STDIN) and not self.in_folder


def walk(paths: Iterable[Path], is_output: Callable[[str], bool] = lambda path: False) -> Iterator[File]:
    """Folders are walked in order of name. `is_output` is asked of each entry's real path, and leaves it out."""
    for path in paths:
        if path != STDIN and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            yield from _under(path, (), is_output)
        elif not is_output(os.path.realpath(path)):
            yield File(str(path))


def without_repeats(paths: list[Path]) -> list[Path]:
    """Leave out the paths that were given before, or that lie in a folder that was given, as `photos/**` has them."""
    given: dict[Path, Path] = {}
    for path in paths:
        given.setdefault(Path(absolute(path)), path)
    return [
        path
        for whole, path in given.items()
        if not (os.path.lexists(path) and any(folder in given for folder in whole.parents))
    ]


def absolute(path: str | Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 (a link keeps its own name)


def _under(folder: Path, above: tuple[Path, ...], is_output: Callable[[str], bool]) -> Iterator[File]:
    real = folder.resolve()
    if real in above:
        yield File(str(folder), note="skipped, as it links back to a folder that holds it")
        return
    try:
        with os.scandir(folder) as entries:
            names = NameCounter(entry.name for entry in entries)
    except OSError as error:
        yield File(str(folder), error=f"{folder}: {error.strerror or error}")
        return
    # Strings, as pathlib interns each name that it sees.
    start, real_start = "" if folder == Path() else os.path.join(folder, ""), os.path.join(real, "")  # noqa: PTH118
    with closing(names):
        for name in names:
            if is_output(real_start + name):
                continue
            path = start + name
            try:
                mode = os.stat(path).st_mode  # noqa: PTH116
            except OSError:
                mode = stat.S_IFREG  # opening it will name the cause
            if stat.S_ISDIR(mode):
                yield from _under(Path(path), (*above, real), is_output)
            elif stat.S_ISREG(mode):
                yield File(path, in_folder=True)
            else:  # reading a pipe could wait for ever
                yield File(path, note="skipped, as it is not a file")
