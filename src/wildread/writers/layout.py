"""Plain text that keeps each page's rows, columns and paragraphs."""

from wildread.results import Reading, Scene
from wildread.writers.text import TextWriter


class LayoutWriter(TextWriter):
    def text_of(self, result: Scene | Reading) -> str:
        return result.layout_text() if isinstance(result, Scene) else result.text
