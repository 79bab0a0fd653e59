"""JSON and JSONL: Hugging Face's metadata, docTR's dictionary and both of MMOCR's layouts."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wildread.data.formats.columns import choose_columns
from wildread.data.formats.entry import NoLabelsError, Row, names_an_image
from wildread.data.formats.records import Number, record_entry
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError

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


def read_json(path: Path, lines: list[str], options: LabelOptions) -> Iterator[Row]:
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    try:
        whole = parse("\n".join(lines))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" and sum(line.startswith('{"') for line in lines) < 2:
            raise LabelError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
        return _records(path, _one_a_line(path, lines), options)
    except RecursionError:
        raise LabelError(f"{path}: the JSON is nested too deeply") from None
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
    columns = choose_columns(path, names, [[record.get(name) for name in names] for record in sample], options)
    image, label = (names[column] for column in columns)
    for origin, record in itertools.chain(first, records):
        if isinstance(record, dict):
            yield record_entry(origin, record.get(image), record.get(label), label, bool(options.text_column))
        else:
            yield record if isinstance(record, LabelError) else LabelError(f"{origin}: not a record in braces")
