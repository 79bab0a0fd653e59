"""Which rows of an earlier run still hold, and so what is left to read."""

import logging
import os
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from wildread.bulk.run_record import RunRecord, stamp, video_line
from wildread.escaping import printable
from wildread.sources.document import count_pages
from wildread.sources.names import NameCounter
from wildread.sources.walk import File, absolute
from wildread.writers.row import StoredRow

log = logging.getLogger(__name__)

_CLOCK_SLACK_SECONDS = 2


class EarlierRun(ExitStack):
    """A row is read again if it is an error or its file has changed, unless the file is not among `paths`."""

    def __init__(self, paths: list[Path]) -> None:
        super().__init__()
        self._given = {_key(path) for path in paths}
        self._folders = tuple(os.path.join(_key(path), "") for path in paths if os.path.isdir(path))  # noqa: PTH112, PTH118
        self._pictures, self._pages, self._documents, self._changed, self._unchanged, self.stamps = (
            self.enter_context(closing(NameCounter())) for _ in range(6)
        )
        self.keep = bytearray()
        """A flag for each stored row. `stamps` has those of the files whose rows are kept."""
        self.failures, self.paged, self.has_tracks = 0, False, False

    def load(self, stored: Iterable[StoredRow], record: RunRecord, out: Path) -> None:
        """Raises ValueError if the rows are not of this run. Nothing is changed."""
        for path, then in record.stamps():
            if self._is_given(key := _key(path)) and stamp(path) not in (then, None):
                self._changed.add(key)
            else:
                self._unchanged.add(key)
                self.stamps.add(then)
        written, stranger, known, relative = out.stat().st_mtime, None, False, False
        tracks: dict[str, array[int]] = defaultdict(lambda: array("Q"))
        for row in stored:
            key, stranger = _key(row.path), row.path
            given = self._is_given(key)
            known, relative = known or given, relative or not os.path.isabs(row.path)  # noqa: PTH117
            if given and key not in self._changed and key not in self._unchanged:
                self._adopt(row, key, written)
            self.keep.append(not (given and (row.failed or key in self._changed)))
            if self.keep[-1] and row.is_track:
                tracks[key].append(len(self.keep) - 1)
            elif self.keep[-1]:
                self._note_done(row, key)
        self._keep_whole_videos(tracks, record)
        if stranger and record.path.exists():
            record.check(relative)
        if stranger and not known:
            raise ValueError(f"its rows are of other paths, such as {stranger}; run from the same folder as before")
        if stranger and not record.path.exists():
            log.warning("%s has no record of its run, so its settings are taken to be this run's", out)

    def remaining(self, files: Iterable[File]) -> Iterator[File]:
        """Those with a page that has no row."""
        for file in files:
            if self._pictures.take(key := _key(file.path)):
                continue
            if key not in self._documents:
                yield file
            elif (count := count_pages(file.path)) is None:
                yield file  # it can't be opened now, and its row will say why
            elif pages := [page for page in range(1, count + 1) if not self._pages.take(f"{key}\0{page}")]:
                yield file._replace(pages=pages)

    def _is_given(self, key: str) -> bool:
        return key in self._given or key.startswith(self._folders)

    def _adopt(self, row: StoredRow, key: str, written: float) -> None:
        """Judge a file that has no stamp by the time of the results. One row without a page doesn't cover a TIFF."""
        if now := stamp(row.path):
            newer = Path(row.path).stat().st_mtime > written + _CLOCK_SLACK_SECONDS
            if newer or (row.page is None and count_pages(row.path)):
                self._changed.add(key)
            else:
                self._unchanged.add(key)
                self.stamps.add(now)

    def _keep_whole_videos(self, tracks: dict[str, array[int]], record: RunRecord) -> None:
        """`tracks` has each video's rows, by number. One that was stopped part way is read again from its start."""
        self.has_tracks = bool(tracks)
        for path, count in record.videos():
            if len(tracks.get(key := _key(path), ())) == count:
                del tracks[key]
                self._pictures.add(key)
                self.stamps.add(video_line(path, count))
        for key, numbers in tracks.items():
            for number in numbers:
                self.keep[number] = not self._is_given(key)

    def _note_done(self, row: StoredRow, key: str) -> None:
        self.failures += row.failed
        if row.page is None:
            self._pictures.add(key)
        else:
            self.paged = True
            self._documents.add(key)
            self._pages.add(f"{key}\0{row.page}")


def _key(path: str | Path) -> str:
    """The same for `photos/a.png` and `./photos/a.png`, and in each format's spelling: CSV may put `'` after `;`."""
    return re.sub(";'+", ";", printable(absolute(path)))
