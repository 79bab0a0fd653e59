"""From a photo's words to its lines, and from those to the result."""

from wildread.layout.reading_order import arrange
from wildread.layout.words import PlacedWord, join, split_words
from wildread.results import Scene


def lay_out(spotted: list[PlacedWord]) -> list[list[PlacedWord]]:
    """The lines in reading order, each as its words."""
    words = [part for word in spotted for part in split_words(word)]
    return [[words[number] for number in line] for line in arrange([word.region for word in words])]


def scene_of(lines: list[list[PlacedWord]], size: tuple[int, int], min_confidence: float = 0) -> Scene:
    lines = [kept for line in lines if (kept := [w for w in line if w.reading.confidence >= min_confidence])]
    return Scene(
        [join(line).finished(size) for line in lines],
        [word.finished(size) for line in lines for word in line],
        [number for number, line in enumerate(lines) for _ in line],
        size,
    )
