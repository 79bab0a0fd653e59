"""Plain text."""

from wildread.escaping import printable
from wildread.results import Reading, Scene, Track
from wildread.writers.row import Row
from wildread.writers.stream import StreamWriter


class TextWriter(StreamWriter):
    """Pages and tracks are named as a link names them. A lone document's pages are parted by form feeds."""

    def render(self, row: Row) -> str:
        start = "\f" if not self.named and (row.page or 1) > 1 else ""
        if row.result is None:
            return start
        name = f"{row.path}#page={row.page}" if row.page else row.path
        if isinstance(row.result, Track):
            return text_row(row.result.text, f"{name}#t={row.result.start},{row.result.end}" if self.named else None)
        return start + text_row(self.text_of(row.result), name if self.named else None)

    def text_of(self, result: Scene | Reading) -> str:
        return result.text


def text_row(text: str, name: str | None) -> str:
    start = f"{printable(name)}\t" if name else ""
    return "".join(f"{start}{printable(line)}\n" for line in text.split("\n"))
