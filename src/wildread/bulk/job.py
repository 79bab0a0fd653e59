"""One run over files and folders, from the checks on its output to its last row."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from wildread.bulk.file_reader import FileReader
from wildread.bulk.resume import EarlierRun
from wildread.bulk.run_record import RunRecord, stamp, video_line
from wildread.errors import WildreadError
from wildread.files import locked
from wildread.imaging.load import file_format
from wildread.results import Track
from wildread.sources.document import DOCUMENT_SUFFIXES, count_pages
from wildread.sources.video import is_video
from wildread.sources.walk import STDIN, File, walk, without_repeats
from wildread.writers.formats import RESUMABLE, Format
from wildread.writers.row import Row

log = logging.getLogger(__name__)

ADVICE = "the rows so far are kept, and --resume goes on from them"
_MOST_HELD = 10_000
"""Old results are replaced only when something has been read. So many errors may come before that."""


class Job(ExitStack):
    """Holds its output until the `with` block ends. `is_output` says which other real paths are not to be read."""

    def __init__(self, paths: list[Path], out: Path | None, is_output: Callable[[str], bool]) -> None:
        super().__init__()
        self._paths, self._out = without_repeats(paths) if out else paths, out
        real = out.resolve() if out else Path()
        own, hidden = str(real), str(real.parent / f".{real.name}.")  # its lock, its record and its drafts
        self._is_output = lambda path: bool(out and (path == own or path.startswith(hidden))) or is_output(path)
        self._lock = Path(hidden + "lock")
        self._record: RunRecord | None = None
        self._earlier: EarlierRun | None = None
        self._held: list[Callable[[], None]] = []
        self.started = self.resumable = False
        self.earlier = self.rows = self.failures = 0
        self.paged = self.has_tracks = False
        self.on_progress: Callable[[int], None] = lambda pages: None

    def open(self, form: Format, settings: dict[str, Any], named: bool, resume: bool, overwrite: bool) -> None:
        """Refuse an output that can't take this run. `settings` are all that a result depends on but its image."""
        out = self._out
        if out and (out.is_file() or out.is_dir() or not out.exists()):  # not a device or a pipe
            self._check_is_no_input(out)
            self.enter_context(locked(self._lock, WildreadError(f"{out}: another run is writing to it")))
            self.resumable = form in RESUMABLE
        self.writer = self.enter_context(closing(form.writer(out, settings["crop"], named)))
        if out and self.resumable:
            self._record = self.enter_context(closing(RunRecord(out, settings)))
        self._replaces = bool(out) and not resume and not self.writer.is_empty()
        if out and resume and self._record:
            self._earlier = earlier = self.enter_context(EarlierRun(self._paths))
            try:
                earlier.load(self.writer.stored(), self._record, out)
            except ValueError as error:
                raise WildreadError(f"can't resume {out}: {error}") from None
            self.rows = self.earlier = sum(earlier.keep)
            self.failures, self.paged, self.has_tracks = earlier.failures, earlier.paged, earlier.has_tracks
        elif self._replaces and not overwrite:
            going_on = "--resume to go on with it, or " if self.resumable else ""
            raise WildreadError(f"{out} is not empty; add {going_on}--overwrite to replace it")
        elif self._replaces and (missing := [p for p in self._paths if p != STDIN and not os.path.lexists(p)]):
            raise WildreadError(f"{missing[0]}: no such file or folder; {out} is left as it was")

    def count(self) -> int:
        """About how many rows there will be."""
        paths = (file.path for file in walk(self._paths, self._is_output))
        return sum((path.lower().endswith(DOCUMENT_SUFFIXES) and count_pages(path)) or 1 for path in paths)

    def run(self, reader: FileReader, threads: int) -> None:
        with self._writing(), closing(reader.rows(((file, None) for file in self._files()), threads)) as rows:
            for row in rows:
                if not row.skipped:
                    self._when_started(partial(self.writer.write, row), row.result is not None)
                if row.video_rows and self._record:
                    self._when_started(partial(self._record.add, video_line(row.path, row.video_rows)))
                self._count(row, not row.skipped)

    def run_on_cluster(self, address: str, **settings: Any) -> None:
        from wildread.bulk import cluster

        write_table = self.writer.write_table  # type: ignore[attr-defined]
        with cluster.connected(address):
            tables = cluster.read_on_cluster(self._files(), can_grow=address != "local", **settings)
            with self._writing():
                for table in tables:
                    cells = table.select(["path", "page", "text", "error", "note"]).to_pylist()
                    read = [cell.pop("text") is not None for cell in cells]
                    kept = [was_read or bool(cell["error"]) for cell, was_read in zip(cells, read, strict=True)]
                    self._when_started(partial(write_table, table.filter(kept)), any(read))
                    for cell, has_row in zip(cells, kept, strict=True):
                        self._count(Row(**cell), has_row)

    def _check_is_no_input(self, out: Path) -> None:
        if not out.is_file():
            return
        with out.open("rb") as file:
            inputs = (
                walk(self._paths) if file_format(file) or is_video(out) else (File(str(path)) for path in self._paths)
            )
        for each in inputs:
            with suppress(OSError):
                if os.path.samestat(os.stat(0 if each.is_stdin else each.path), out.stat()):  # noqa: PTH116
                    raise WildreadError(f"{out} is one of the files to read; write the results elsewhere")

    def _files(self) -> Iterator[File]:
        """Each is stamped before it is read, so that a change in between shows."""
        files = walk(self._paths, self._is_output)
        for file in self._earlier.remaining(files) if self._earlier and self.earlier else files:
            if self._record and (line := stamp(file.path)):
                self._when_started(partial(self._record.add, line))
            yield file

    def _when_started(self, write: Callable[[], None], start_now: bool = False) -> None:
        if start_now and not self.started:
            self._start()
        if self.started:
            write()
        else:
            self._held.append(write)

    def _start(self) -> None:
        self.writer.start(self._earlier.keep if self._earlier else ())
        if self._record:
            self._record.start(self._earlier.stamps if self._earlier and self.earlier else ())
        self.started = True
        for write in self._held:
            write()
        self._held.clear()

    def _count(self, row: Row, has_row: bool) -> None:
        if row.note:
            log.warning("%s: %s", row.path, row.note)
        if row.error:
            log.warning("%s", row.error)
        self.rows += has_row
        self.failures += bool(row.error)
        self.paged |= row.page is not None
        self.has_tracks |= (is_track := isinstance(row.result, Track))
        if not self.started and self.failures >= _MOST_HELD:
            raise WildreadError(f"the first {_MOST_HELD:,} files all failed; {self._out} is left as it was")
        self.on_progress(0 if is_track else 1)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """However the run ends, the rows so far are kept."""
        try:
            if not self._replaces:
                self._start()
            try:
                yield
            except BaseException:
                if self.started:
                    self.writer.abort()
                raise
            if self.started:
                self.writer.finish()
        except (OSError, WildreadError) as error:
            if not (self.resumable and self.started and self.rows) or isinstance(error, BrokenPipeError):
                raise
            cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
            raise WildreadError(f"{cause}; {ADVICE}") from None
