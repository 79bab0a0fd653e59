"""JSON and JSONL: Hugging Face's metadata, docTR's dictionary, both of MMOCR's layouts, and our own results."""

import itertools
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wildread.data.formats.boxes import box_columns, by_photo
from wildread.data.formats.coco import is_coco, read_coco
from wildread.data.formats.columns import choose_columns
from wildread.data.formats.entry import Entry, LabelledWord, NoLabelsError, Row, names_an_image
from wildread.data.formats.own_results import corrected_words, is_scene
from wildread.data.formats.records import Number, record_entry
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError

log = logging.getLogger(__name__)

_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([{\]]|$))')
_COMMENT = re.compile(r"\s*(//|#|```)")
_SAMPLE = 1000


class _Object(dict[str, Any]):
    """Keeps the pairs of a repeated key, which in docTR's layout are one image labelled twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs if len(pairs) > len(self) else self.items()


parse = json.JSONDecoder(
    object_pairs_hook=_Object, parse_int=Number, parse_float=Number, parse_constant=lambda name: None
).decode


def is_json(lines: list[str]) -> bool:
    return bool(_START.match(next((line for line in lines if line.strip() and not _COMMENT.match(line)), "")))


def parse_whole(path: Path, lines: list[str]) -> Any:
    try:
        return parse("\n".join(lines))
    except json.JSONDecodeError as error:
        raise LabelError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise LabelError(f"{path}: the JSON is nested too deeply") from None


def read_json(path: Path, lines: list[str], options: LabelOptions) -> Iterator[Row]:
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    try:
        whole = parse_whole(path, lines)
    except LabelError as error:
        if "Extra data" not in str(error) and sum(line.startswith('{"') for line in lines) < 2:
            raise
        return _records(path, _one_a_line(path, lines), options)
    if is_coco(whole):
        return read_coco(path, whole, options)
    if isinstance(whole, _Object) and any(map(names_an_image, whole)):
        return (record_entry(f"{path}, entry {n}", *pair) for n, pair in enumerate(whole.pairs, 1))
    records = whole.get("data_list", [whole]) if isinstance(whole, dict) else whole
    if not isinstance(records, list):
        raise NoLabelsError(f"{path}: not a list of records")
    return _records(path, ((f"{path}, entry {n}", record) for n, record in enumerate(records, 1)), options)


def _one_a_line(path: Path, lines: list[str]) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            origin = f"{path}, line {number}"
            try:
                yield origin, parse(line.lstrip("\ufeff"))
            except (json.JSONDecodeError, RecursionError) as error:
                yield origin, LabelError(f"{origin}: not valid JSON ({getattr(error, 'msg', 'nested too deeply')})")


def _records(path: Path, records: Iterator[tuple[str, Any]], options: LabelOptions) -> Iterator[Row]:
    first = list(itertools.islice(records, _SAMPLE))
    sample = [record for _, record in first if isinstance(record, dict)]
    names = list(dict.fromkeys(name for record in sample for name in record))
    if not names:
        fault = next((record for _, record in first if isinstance(record, LabelError)), None)
        raise fault or NoLabelsError(f"{path}: no record has an image's path and a label")
    rows = [[record.get(name) for name in names] for record in sample]
    boxes = box_columns(path, names, rows, options)
    image, label = (names[n] for n in choose_columns(path, names, rows, options, boxes.numbers if boxes else ()))
    if any(map(is_scene, sample)) and not options.text_column:
        label = "words"

    def box(origin: str, record: Any) -> tuple[int, str, LabelledWord | None] | LabelError:
        try:
            if not (boxes and isinstance(record, dict) and isinstance(record.get(image), str)):
                raise LabelError("not a record with an image's path")
            return 0, record[image], boxes.word([record.get(name) for name in names], record.get(label))
        except LabelError as error:
            return LabelError(f"{origin}: {error}")

    if boxes:
        photos = by_photo(path, itertools.starmap(box, itertools.chain(first, records)), options)
        yield from (row._replace(word_lines=()) if isinstance(row, Entry) else row for row in photos)
        return
    for origin, record in itertools.chain(first, records):
        if not isinstance(record, dict):
            yield record if isinstance(record, LabelError) else LabelError(f"{origin}: not a record in braces")
        elif record.get("error") and label not in record:
            log.warning("%s: passed over, as it has an error in place of a label", origin)
        else:
            try:
                value = corrected_words(record) if label == "words" and is_scene(record) else record.get(label)
                yield record_entry(origin, record.get(image), value, label, bool(options.text_column))
            except LabelError as error:
                yield LabelError(f"{origin}: {error}")
