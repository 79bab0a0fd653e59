"""JSON Lines."""

import json
from collections.abc import Iterable, Iterator

from wildread.writers.row import Row, StoredRow
from wildread.writers.stream import StreamWriter

_JSONL_START = b'{"path": '


class JsonlWriter(StreamWriter):
    def render(self, row: Row) -> str:
        return jsonl_row(row) + "\n"

    def parse(self, lines: Iterable[bytes]) -> Iterator[StoredRow]:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            # A power cut can leave zeros at the end.
            if not line.endswith(b"\n") and _JSONL_START.startswith(line.rstrip(b"\0")[: len(_JSONL_START)]):
                return
            try:
                row = json.loads(line)
                content, is_track = line.rstrip() + b"\n", "start" in row and not self.crop
                stored = StoredRow(row["path"] + "", row.get("page"), "error" in row, content, is_track)
                same_kind = stored.failed or is_track or ("chars" if self.crop else "words") in row
            except ValueError, KeyError, TypeError, AttributeError:
                raise ValueError(f"line {number} is not one of wildread's rows") from None
            if not same_kind:
                raise ValueError(f"line {number} is not the row of a {'crop' if self.crop else 'photo'}")
            yield stored


def jsonl_row(row: Row) -> str:
    fields = row.to_dict()
    line = json.dumps(fields, ensure_ascii=False)
    return line if line.isprintable() else json.dumps(fields)
