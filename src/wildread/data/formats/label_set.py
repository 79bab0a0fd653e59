"""A set of labels, whose format is told by its content."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from random import Random

from wildread.data.formats.entry import Entry, NoLabelsError, PackedRows, Row, Rows
from wildread.data.formats.icdar import PHOTO_FORMATS, icdar_format, read_icdar
from wildread.data.formats.images import ImageFinder
from wildread.data.formats.json_files import is_json, read_json
from wildread.data.formats.labelme import is_labelme, read_labelme
from wildread.data.formats.lines import LINE_FORMATS, line_format, read_list
from wildread.data.formats.tables import read_table
from wildread.data.formats.unsupported import refuse_unsupported
from wildread.data.label_options import BY_CONTENT, LabelFormat, LabelOptions
from wildread.errors import LabelError
from wildread.files import Lines, decode_lines

_LMDB_MAGIC, _WORKBOOKS = b"\xde\xc0\xef\xbe", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_LINES, _SAMPLE_ROWS = 500, 32


class LabelSet:
    """One label file or, under a path such as `folder/*.txt`, the `files` that each label one photo."""

    def __init__(self, path: Path, options: LabelOptions = BY_CONTENT, files: Mapping[Path, Lines] | None = None):
        self.path, self._root = path, options.image_root
        form = LabelFormat(options.format) if options.format else _binary_format(path)
        if form in (LabelFormat.PARQUET, LabelFormat.LMDB):
            self.rows, self.assumed_western = _binary_rows(path, form, options), False
        else:
            files = files or {path: read_text(path, options)}
            texts = {file: text.lines for file, text in files.items()}
            form = form or _text_format(texts)
            self.rows = PackedRows(_text_rows(texts, form, options))
            self.assumed_western = any(text.assumed_western for text in files.values())
        first = [row for row in itertools.islice(self.rows.read(), _SAMPLE_ROWS) if isinstance(row, Entry)]
        self.has_photos = any(isinstance(row.label, list) for row in first)
        self._paths = [row.image for row in first if isinstance(row.image, str)]
        if self.has_photos and form is LabelFormat.TABLE:
            form = LabelFormat.BOXES if any(row.word_lines for row in first) else LabelFormat.PADDLE_DET
        self.format = form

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

    def read(
        self, rng: Random | None = None, only: Callable[[Entry], bool] = lambda entry: True
    ) -> Iterator[tuple[Entry, bytes | Path] | LabelError]:
        """Each entry, and its image's content or path."""
        for row in self.rows.read(rng):
            if isinstance(row, LabelError):
                yield row
            elif isinstance(row.label, list) != self.has_photos:
                yield LabelError(f"{row.origin}: expected {'outlined words' if self.has_photos else 'one text'}")
            elif only(row):
                try:
                    yield row, self._images(row.image) if isinstance(row.image, str) else row.image
                except LabelError as error:
                    yield LabelError(f"{row.origin}: {error}")


def read_text(path: Path, options: LabelOptions) -> Lines:
    try:
        return decode_lines(path.read_bytes(), options.encoding)
    except ValueError:
        expected = options.encoding or "UTF-8, UTF-16 or Windows-1252"
        raise LabelError(f"{path}: not text in {expected}; save it as UTF-8, or give its --encoding") from None


def _binary_format(path: Path) -> LabelFormat | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(_WORKBOOKS):
        raise NoLabelsError(f"{path}: a workbook or an archive; save the sheet as CSV, or unpack the archive")
    return LabelFormat.PARQUET if start.startswith(b"PAR1") else LabelFormat.LMDB if _LMDB_MAGIC in start else None


def _binary_rows(path: Path, form: LabelFormat, options: LabelOptions) -> Rows:
    if form is LabelFormat.PARQUET:
        from wildread.data.formats.parquet import ParquetRows

        return ParquetRows(path, options)
    from wildread.data.formats.lmdb_files import LmdbRows

    return LmdbRows(path, options)


def _text_format(files: Mapping[Path, list[str]]) -> LabelFormat:
    path, lines = next(iter(files.items()))
    if is_labelme(lines):
        return LabelFormat.LABELME
    sample = lines[:_SAMPLE_LINES]
    if len(files) > 1:
        return icdar_format(path, list(itertools.chain(*files.values()))) or LabelFormat.ICDAR_2015
    refuse_unsupported(path, sample)
    if is_json(sample):
        return LabelFormat.JSON
    if not any(line.strip() for line in sample) and path.name.lower().startswith("gt_"):  # a photo without words
        return LabelFormat.ICDAR_2015
    return icdar_format(path, sample) or line_format(path, sample) or LabelFormat.TABLE


def _text_rows(files: Mapping[Path, list[str]], form: LabelFormat, options: LabelOptions) -> Iterator[Row]:
    if form in PHOTO_FORMATS:
        return read_icdar(files, form)
    if form is LabelFormat.LABELME:
        return read_labelme(files, options)
    [(path, lines)] = files.items()
    if form in LINE_FORMATS:
        return read_list(path, lines, form)
    return (read_json if form is LabelFormat.JSON else read_table)(path, lines, options)
