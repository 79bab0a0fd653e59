"""Plain text."""

from wildread.escaping import printable
from wildread.writers.row import Row
from wildread.writers.stream import StreamWriter


class TextWriter(StreamWriter):
    def render(self, row: Row) -> str:
        return "" if row.result is None else text_row(row.result.text, row.path if self.named else None)


def text_row(text: str, name: str | None) -> str:
    start = f"{printable(name)}\t" if name else ""
    return "".join(f"{start}{printable(line)}\n" for line in text.split("\n"))
