"""One run over files and folders: what an earlier run did, what is left, and the rows of this one."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from wildread.errors import WildreadError
from wildread.escaping import printable
from wildread.files import locked
from wildread.parallel import ordered_map
from wildread.sources.names import NameCounter
from wildread.sources.walk import File, absolute, walk, without_repeats
from wildread.writers.formats import RESUMABLE, Format
from wildread.writers.row import Row, StoredRow

log = logging.getLogger(__name__)

ADVICE = "the rows so far are kept, and --resume goes on from them"


class Job(ExitStack):
    """Holds its output until the `with` block ends. `is_output` says which real paths are not to be read."""

    def __init__(self, paths: list[Path], out: Path | None, is_output: Callable[[str], bool]) -> None:
        super().__init__()
        self._paths, self._out = without_repeats(paths) if out else paths, out
        self._lock = out.resolve().with_name(f".{out.resolve().name}.lock") if out else None
        own = {str(out.resolve()), str(self._lock)} if out else set()
        self._is_output = lambda path: path in own or is_output(path)
        self._done = self.enter_context(closing(NameCounter()))
        self.earlier = self.rows = self.failures = 0
        self.on_progress: Callable[[], None] = lambda: None

    def open(self, form: Format, crop: bool, named: bool, resume: bool, overwrite: bool) -> None:
        out, self.resumable = self._out, bool(self._out) and form in RESUMABLE
        if out and self._lock and (out.is_file() or out.is_dir() or not out.exists()):  # not a device or a pipe
            self.enter_context(locked(self._lock, WildreadError(f"{out}: another run is writing to it")))
        self.writer = self.enter_context(closing(form.writer(out, crop, named)))
        if resume:
            try:
                self._resume(self.writer.stored())
            except ValueError as error:
                raise WildreadError(f"can't resume {out}: {error}") from None
        elif out and not overwrite and not self.writer.is_empty():
            going_on = "--resume to go on with it, or " if self.resumable else ""
            raise WildreadError(f"{out} is not empty; add {going_on}--overwrite to replace it")

    def _resume(self, stored: Iterable[StoredRow]) -> None:
        """Raises ValueError if no row is of these paths, as every file would then get a second one."""
        given = {_key(path) for path in self._paths}
        folders = tuple(os.path.join(_key(path), "") for path in self._paths if os.path.isdir(path))  # noqa: PTH112, PTH118
        stranger, known = None, False
        for row in stored:
            self._done.add(key := _key(row.path))
            self.earlier += 1
            self.failures += row.failed
            known = known or key in given or key.startswith(folders)
            stranger = row.path
        self.rows = self.earlier
        if stranger and not known:
            raise ValueError(f"its rows are of other paths, such as {stranger}; run from the same folder as before")

    def count(self) -> int:
        return sum(1 for _ in walk(self._paths, self._is_output))

    def _files(self) -> Iterator[File]:
        """Those that have no row yet."""
        files = walk(self._paths, self._is_output)
        return (file for file in files if not (self.earlier and self._done.take(_key(file.path))))

    def run(self, read: Callable[[File], Row], threads: int) -> None:
        with self._writing(), closing(ordered_map(read, self._files(), threads)) as rows:  # type: ignore[type-var]
            for row in rows:
                if not row.skipped:
                    self.writer.write(row)
                self._record(row.path, not row.skipped, row.error, row.note)

    def run_on_cluster(self, address: str, **settings: Any) -> None:
        from wildread.bulk import cluster

        with cluster.connected(address), self._writing():
            for table in cluster.read_on_cluster(self._files(), **settings):
                cells = table.select(["path", "text", "error", "note"]).to_pylist()
                have_rows = [cell["text"] is not None or bool(cell["error"]) for cell in cells]
                self.writer.write_table(table.filter(have_rows))  # type: ignore[attr-defined]
                for cell, has_row in zip(cells, have_rows, strict=True):
                    self._record(cell["path"], has_row, cell["error"], cell["note"])

    def _record(self, path: str, has_row: bool, error: str | None, note: str | None) -> None:
        if note:
            log.warning("%s: %s", path, note)
        if error:
            log.warning("%s", error)
        self.rows += has_row
        self.failures += bool(error)
        self.on_progress()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """However the run ends, the rows so far are kept."""
        try:
            self.writer.start()
            try:
                yield
            except BaseException:
                with suppress(OSError):
                    self.writer.finish()
                raise
            self.writer.finish()
        except (OSError, WildreadError) as error:
            if not self.resumable or isinstance(error, BrokenPipeError):
                raise
            cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
            raise WildreadError(f"{cause}; {ADVICE}") from None


def _key(path: str | Path) -> str:
    """The same for `photos/a.png` and `./photos/a.png`, and in each format's spelling."""
    return printable(absolute(path))
