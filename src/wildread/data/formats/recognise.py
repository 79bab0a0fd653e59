"""Tell a label file's format by its content, and find the label files in a folder."""

import codecs
import errno
import itertools
import logging
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from random import Random

from wildread.data.formats.entry import Entry, NoLabelsError, PackedRows, Row, Rows, mentions_an_image
from wildread.data.formats.icdar import PHOTO_FORMATS, photo_format, read_icdar
from wildread.data.formats.images import ImageFinder
from wildread.data.formats.json_files import is_json, read_json
from wildread.data.formats.lines import LINE_FORMATS, line_format, read_list
from wildread.data.formats.tables import read_table
from wildread.data.label_options import BY_CONTENT, LabelFormat, LabelOptions
from wildread.errors import LabelError
from wildread.files import read_lines

log = logging.getLogger(__name__)

_EVERY_PHOTO = "*.txt"
"""The name of the one set that a folder of ICDAR's files makes."""
_SUFFIXES = (".csv", ".json", ".jsonl", ".mdb", ".ndjson", ".parquet", ".tab", ".tsv", ".txt")
_COMPANIONS = {"coords.txt", "filestate.txt", "imlist.txt"}
"""ICDAR, PPOCRLabel and MJSynth keep these beside their labels. They name the images too."""
_LMDB_MAGIC, _WORKBOOKS = b"\xde\xc0\xef\xbe", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_LINES, _SAMPLE_ROWS = 500, 32


class LabelSet:
    """One label file, or one folder of ICDAR's."""

    def __init__(self, path: Path, options: LabelOptions = BY_CONTENT) -> None:
        self.path, self._root = path, options.image_root
        self.format, self.rows = _open(path, options)
        first = [row for row in itertools.islice(self.rows.read(), _SAMPLE_ROWS) if isinstance(row, Entry)]
        self.has_photos = self.format in PHOTO_FORMATS or any(isinstance(row.label, list) for row in first)
        self._paths = [row.image for row in first if isinstance(row.image, str)]
        if self.has_photos and self.format is LabelFormat.TABLE:
            self.format = LabelFormat.PADDLE_DET

    @cached_property
    def crop_count(self) -> int:
        """Rows or, of photos, legible words."""
        if not self.has_photos:
            return len(self.rows)
        labels = (row.label for row in self.rows.read() if isinstance(row, Entry))
        return sum(not word.ignore for words in labels if isinstance(words, list) for word in words)

    @cached_property
    def _images(self) -> ImageFinder:
        return ImageFinder(self.path, self._paths, self._root)

    def read(self, rng: Random | None = None) -> Iterator[tuple[Entry, bytes | Path] | LabelError]:
        """Each entry, and its image's content or path."""
        for row in self.rows.read(rng):
            if isinstance(row, LabelError):
                yield row
            elif isinstance(row.label, list) != self.has_photos:
                yield LabelError(f"{row.origin}: expected {'outlined words' if self.has_photos else 'one text'}")
            else:
                try:
                    yield row, self._images(row.image) if isinstance(row.image, str) else row.image
                except LabelError as error:
                    yield LabelError(f"{row.origin}: {error}")


def _open(path: Path, options: LabelOptions) -> tuple[LabelFormat, Rows]:
    form = options.format and LabelFormat(options.format)
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise LabelError(f"there is no encoding called {options.encoding!r}") from None
    if path.name == _EVERY_PHOTO:
        files = _photo_files(sorted(path.parent.iterdir()), options)
        return _photos(files, form)
    form = form or _binary_format(path)
    if form is LabelFormat.PARQUET:
        from wildread.data.formats.parquet import ParquetRows

        return form, ParquetRows(path, options)
    if form is LabelFormat.LMDB:
        from wildread.data.formats.lmdb_files import LmdbRows

        return form, LmdbRows(path, options)
    lines = _lines(path, options)
    form = form or _text_format(path, lines)
    if form in PHOTO_FORMATS:
        return _photos({path: lines}, form)
    rows: Iterator[Row]
    if form in LINE_FORMATS:
        rows = read_list(path, lines, form)
    else:
        rows = (read_json if form is LabelFormat.JSON else read_table)(path, lines, options)
    return form, PackedRows(rows)


def _photos(files: dict[Path, list[str]], form: LabelFormat | None) -> tuple[LabelFormat, Rows]:
    form = form or photo_format([line for lines in files.values() for line in lines]) or LabelFormat.ICDAR_2015
    return form, PackedRows(read_icdar(files, form))


def _binary_format(path: Path) -> LabelFormat | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(_WORKBOOKS):
        raise NoLabelsError(f"{path}: a workbook or an archive; save the sheet as CSV, or unpack the archive")
    return LabelFormat.PARQUET if start.startswith(b"PAR1") else LabelFormat.LMDB if _LMDB_MAGIC in start else None


def _text_format(path: Path, lines: list[str]) -> LabelFormat:
    sample = lines[:_SAMPLE_LINES]
    if is_json(sample):
        return LabelFormat.JSON
    if not any(line.strip() for line in sample) and path.name.lower().startswith("gt_"):  # a photo without words
        return LabelFormat.ICDAR_2015
    return (not _lists_images(path, sample) and photo_format(sample)) or line_format(path, sample) or LabelFormat.TABLE


def _lists_images(path: Path, lines: list[str]) -> bool:
    """A table's first columns may be numbers, and the one word of a photo may be `logo.png`."""
    if path.name.lower().startswith("gt_") and photo_format(lines):
        return False
    return 2 * sum(map(mentions_an_image, lines)) > sum(map(bool, lines))


def _lines(path: Path, options: LabelOptions) -> list[str]:
    try:
        return read_lines(path, options.encoding)
    except OSError as error:
        if error.errno != errno.EILSEQ:
            raise
        raise LabelError(f"{path}: {error.strerror}, or give its --encoding") from None


def _photo_files(files: list[Path], options: LabelOptions) -> dict[Path, list[str]]:
    """Those of one folder's files that are ICDAR's. Beside such files, one that is merely named so is too."""
    if options.format and options.format not in PHOTO_FORMATS:
        return {}
    texts = {}
    for file in files:
        if file.suffix.lower() == ".txt" and not file.name.startswith(".") and file.stat().st_size < 1 << 20:
            try:
                texts[file] = _lines(file, options)
            except LabelError:
                if file.name.lower().startswith("gt_"):
                    raise
    lists = {file for file, lines in texts.items() if _lists_images(file, lines)}
    sure = {file for file, lines in texts.items() if file not in lists and photo_format(lines)}
    return {
        file: lines
        for file, lines in texts.items()
        if file in sure or ((sure or options.format) and _goes_with_a_photo(file, lines) and file not in lists)
    }


def _goes_with_a_photo(file: Path, lines: list[str]) -> bool:
    return file.name.lower().startswith("gt_") or not any(line.strip() for line in lines)


def label_sets(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelSet]:
    """A label file, or each one in a folder and its subfolders. Files there that hold no labels are reported."""
    if not path.is_dir():
        if not (path.parent if path.name == _EVERY_PHOTO else path).exists():
            raise LabelError(f"{path}: no such file or folder")
        yield LabelSet(path, options)
        return
    passed: list[str] = []
    found = 0
    for file in _candidates(path, options):
        try:
            if file.name.lower() in _COMPANIONS:
                raise NoLabelsError(f"{file}: a list that goes with a label file")
            yield LabelSet(file, options)
            found += 1
        except NoLabelsError as error:
            passed.append(str(error))
    if not found:
        raise LabelError(f"{path}: no label file in this folder" + "".join(f"; {why}" for why in passed[:3]))
    for why in passed[:10]:
        log.info("Passed over %s", why)
    if passed[10:]:
        log.info("Passed over %d more files without labels.", len(passed) - 10)


def _candidates(top: Path, options: LabelOptions) -> Iterator[Path]:
    def report(error: OSError) -> None:
        log.warning("Passed over %s: %s", error.filename, error.strerror)

    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=report, followlinks=True):
        seen.add(Path(folder).resolve())
        shown = (name for name in sorted(subfolders) if not name.startswith((".", "__MACOSX")))
        subfolders[:] = [name for name in shown if Path(folder, name).resolve() not in seen]
        wanted = (name for name in names if name.lower().endswith((*_SUFFIXES, ".xlsx", ".xls", ".ods")))
        files = [Path(folder, name) for name in sorted(wanted) if not name.startswith((".", "~$", "lock.mdb"))]
        photos = _photo_files(files, options)
        yield from [Path(folder, _EVERY_PHOTO)] if photos else []
        yield from (file for file in files if file not in photos)


def set_name(path: Path) -> str:
    return path.resolve().parent.name if path.name in (_EVERY_PHOTO, "data.mdb") else path.stem
