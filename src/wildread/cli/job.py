"""The books of one `wildread read`: what an earlier run did, what is left, and how far it has come."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wildread.bulk.tally import Tally
from wildread.bulk.walk import File, absolute, walk
from wildread.cli.rows import Written
from wildread.cli.terminal import printable, progress_bar, tell

_REPORT_SECONDS = 60


class Job:
    def __init__(self, paths: list[Path], is_output: Callable[[str], bool]) -> None:
        self._paths, self._is_output = paths, is_output
        self._done = Tally()
        self.earlier = self.rows = self.failures = 0
        self._advance: Callable[[], None] = lambda: None

    def go_on_from(self, written: Iterable[Written]) -> None:
        """Raises ValueError if no row is of these paths, as every file would then get a second one."""
        given = {_key(path) for path in self._paths}
        folders = tuple(os.path.join(_key(path), "") for path in self._paths if os.path.isdir(path))  # noqa: PTH112, PTH118
        stranger, known = None, False
        for row in written:
            self._done.add(key := _key(row.path))
            self.earlier += 1
            self.failures += row.failed
            known = known or key in given or key.startswith(folders)
            stranger = row.path
        self.rows = self.earlier
        if stranger and not known:
            raise ValueError(f"its rows are of other paths, such as {stranger}; run from the same folder as before")

    def files(self) -> Iterator[File]:
        """Those that have no row yet."""
        files = walk(self._paths, self._is_output)
        return (file for file in files if not (self.earlier and self._done.take(_key(file.path))))

    def record(self, path: str, has_row: bool, error: str | None, note: str | None) -> None:
        if note:
            tell(f"{path}: {note}")
        if error:
            tell(error)
        self.rows += has_row
        self.failures += bool(error)
        self._advance()

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """A bar on a terminal. In a log, a line a minute."""
        if not sys.stderr.isatty():
            self._due, self._advance = time.monotonic() + _REPORT_SECONDS, self._report
            yield
            return
        with progress_bar() as bar:
            task = bar.add_task("reading", total=None, completed=self.earlier)

            def count() -> None:
                with suppress(OSError):
                    total = sum(1 for _ in walk(self._paths, self._is_output))
                    bar.update(task, total=total, description=f"reading {total:,} files")

            threading.Thread(target=count, daemon=True).start()  # so that the first row needn't wait for it
            self._advance = lambda: bar.advance(task)
            yield

    def _report(self) -> None:
        if time.monotonic() > self._due:
            self._due = time.monotonic() + _REPORT_SECONDS
            tell(f"{self.rows:,} rows so far")

    def close(self) -> None:
        self._done.close()


def _key(path: str | Path) -> str:
    """The same for `photos/a.png` and `./photos/a.png`, and in each format's spelling."""
    return printable(absolute(path))
