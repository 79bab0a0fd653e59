"""From a photo's words to its lines, and from those to the result."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from wildread.imaging.region import TextRegion, polygon_of
from wildread.layout.reading_order import arrange
from wildread.layout.words import PlacedWord, join, split_words
from wildread.logistic import as_confidence, log_odds, logistic
from wildread.results import Char, Reading, Scene
from wildread.results.reading import revised
from wildread.text.alphabet import UNKNOWN
from wildread.text.scripts import LATIN, restore_scripts, script_votes, to_classes

Lines = list[list[PlacedWord]]
UNFITTED = {"base": 0.0, "words": 1.0, "length": 0.0, "page": 0.0}
"""The weights of `line_features`."""
_VOTING_CONFIDENCE, _USUAL = 0.5, 0.9


def lay_out(spotted: list[PlacedWord], split: bool = True) -> tuple[Lines, list[TextRegion]]:
    """The lines in reading order, each as its words; and the unread regions that lie within none."""
    words = [part for word in spotted for part in (split_words(word) if split else [word])]
    lines, unread = [], []
    for numbers in arrange([word.region for word in words]):
        line = [words[number] for number in numbers]
        seen = [n for n, word in enumerate(line) if word.reading.confidence]
        if not any(word.reading.text.strip(UNKNOWN) for word in line):
            unread.append(join(line).region)
            continue
        lines.append(line[seen[0] : seen[-1] + 1])
        unread += [word.region for word in line[: seen[0]] + line[seen[-1] + 1 :]]
    return lines, unread


def in_their_scripts(lines: Lines, scripts: Collection[str]) -> Lines:
    """Look-alike letters take the script of their word, their line or their page."""
    readings = (word.reading for line in lines for word in line)
    if LATIN in scripts and all(r.text.isascii() and all(a.text.isascii() for a in r.alternatives) for r in readings):
        return lines
    page = script_votes(w.reading.text for line in lines for w in line if w.reading.confidence >= _VOTING_CONFIDENCE)

    def rewritten(word: PlacedWord, text: str, line: list[str]) -> PlacedWord:
        reading = word.reading
        if text == reading.text and all(other.text.isascii() for other in reading.alternatives):
            return word

        def chars() -> list[Char]:
            return [replace(char, text=letter) for char, letter in zip(reading.chars, text, strict=True)]

        others = [
            replace(other, text=restore_scripts([to_classes(other.text), *line], page, scripts)[0])
            for other in reading.alternatives
        ]
        return word._replace(reading=revised(reading, chars, text=text, alternatives=others))

    def restored(line: list[PlacedWord]) -> list[PlacedWord]:
        classes = [to_classes(word.reading.text) for word in line]
        return [rewritten(*each, classes) for each in zip(line, restore_scripts(classes, page, scripts), strict=True)]

    return list(map(restored, lines))


def page_odds(words: Sequence[Reading]) -> float:
    """How much surer than usual a page's words are. Among sure words, a doubt is seldom an error."""
    return log_odds((sum(word.confidence for word in words) + 10 * _USUAL) / (len(words) + 10)) - log_odds(_USUAL)


def line_features(words: list[Reading], page: float) -> dict[str, float]:
    odds = log_odds(math.prod(word.confidence for word in words))
    return {"base": 1, "words": odds, "length": math.log(len(words)), "page": page}


def scene_of(
    lines: Lines,
    unread: list[TextRegion],
    size: tuple[int, int],
    min_confidence: float = 0,
    calibration: Mapping[str, float] = UNFITTED,
) -> Scene:
    """A word under `min_confidence` becomes unread, and still counts against its line."""
    scene = Scene([], [], [], size, unread=[polygon_of(region.outline.clip(0, size)) for region in unread])
    page = page_odds([word.reading for line in lines for word in line])
    for line in lines:
        words = [word.finished(size) for word in line]
        words = [word if word.confidence else revised(word, confidence=1e-4) for word in words]
        scene.unread.extend(word.polygon for word in words if word.confidence < min_confidence)
        if kept := [n for n, word in enumerate(words) if word.confidence >= min_confidence]:
            region, reading = join([line[n] for n in kept])
            whole = PlacedWord(region, revised(reading, polygon=[])).finished(size)
            if len(words) > 1:
                chance = min(logistic(line_features(words, page), calibration), *(word.confidence for word in words))
                whole = revised(whole, confidence=as_confidence(chance))
            scene.words.extend(words[n] for n in kept)
            scene.line_numbers.extend([len(scene.lines)] * len(kept))
            scene.lines.append(whole)
    return scene
