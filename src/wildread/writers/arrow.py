"""Rows as Arrow tables, with the columns of a JSONL row."""

from collections.abc import Iterable

import pyarrow as pa

from wildread.escaping import encodable
from wildread.writers.row import Row

_TEXT = [("text", pa.string()), ("confidence", pa.float64())]
_POLYGON = ("polygon", pa.list_(pa.list_(pa.float64())))
_READING = [
    *_TEXT,
    _POLYGON,
    ("angle", pa.int32()),
    ("chars", pa.list_(pa.struct([*_TEXT, _POLYGON]))),
    ("alternatives", pa.list_(pa.struct(_TEXT))),
]
_SCENE = [
    *_TEXT,
    ("size", pa.list_(pa.int32())),
    ("words", pa.list_(pa.struct([*_READING, ("line", pa.int32())]))),
    ("lines", pa.list_(pa.struct(_READING))),
    ("unread", pa.list_(_POLYGON[1])),
]
TRACK_COLUMNS = [*((name, pa.float64()) for name in ("start", "end", "clearest")), _POLYGON]
_NAMING = ("path", "error", "note")


def schema(crop: bool) -> pa.Schema:
    """Fixed, so that a batch of errors or of blank images has the same types as any other."""
    path, *problems = ((name, pa.string()) for name in _NAMING)
    return pa.schema([path, ("page", pa.int32()), *(_READING if crop else _SCENE + TRACK_COLUMNS), *problems])


def as_table(rows: Iterable[Row], crop: bool) -> pa.Table:
    records = [row.to_dict() for row in rows]
    for record in records:  # Arrow's strings are UTF-8, and a file's name need not be
        record |= {key: encodable(record[key]) for key in _NAMING if record.get(key)}
    return pa.Table.from_pylist(records, schema(crop))
