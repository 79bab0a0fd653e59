"""Plain text."""

from wildread.escaping import printable
from wildread.results import Reading, Scene
from wildread.writers.row import Row
from wildread.writers.stream import StreamWriter


class TextWriter(StreamWriter):
    """Pages are named as a link names them. Those of a lone document are parted by form feeds, as `pdftotext` does."""

    def render(self, row: Row) -> str:
        start = "\f" if not self.named and (row.page or 1) > 1 else ""
        if row.result is None:
            return start
        name = f"{row.path}#page={row.page}" if row.page else row.path
        return start + text_row(self.text_of(row.result), name if self.named else None)

    def text_of(self, result: Scene | Reading) -> str:
        return result.text


def text_row(text: str, name: str | None) -> str:
    start = f"{printable(name)}\t" if name else ""
    return "".join(f"{start}{printable(line)}\n" for line in text.split("\n"))
