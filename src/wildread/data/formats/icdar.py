"""ICDAR's photos: one text file a photo, and one line a word."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from wildread.data.formats.cells import unquoted
from wildread.data.formats.entry import ILLEGIBLE, Entry, LabelledWord, Row, tidy
from wildread.data.formats.lines import unescaped
from wildread.data.formats.records import outline
from wildread.data.label_options import LabelFormat
from wildread.errors import LabelError

_NUMBER = r"-?\d{1,6}(?:\.\d+)?(?:[eE]\+0?[0-5]|[eE]-\d+)?"
_FIELD = rf'(?:" ?)?{_NUMBER}"?(?: *[,;\t] *| +)'
_FORMATS = {
    LabelFormat.ICDAR_2015: (re.compile(rf"((?:{_FIELD}){{8}})(.*)"), "10,20,150,22,149,60,9,58,BAKERY"),
    LabelFormat.ICDAR_2013: (re.compile(rf"((?:{_FIELD}){{4}})(.*)"), '10 20 150 60 "BAKERY"'),
}
_NO_WORD = re.compile(r'#|sep=.$|[\s,;"]*$')
_MORE_POINTS = re.compile(r"(-?\d+,){4,}\D|(-?\d+,){6}")
PHOTO_FORMATS = frozenset(_FORMATS)


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((n, line.lstrip("\ufeff ").rstrip(" ")) for n, line in enumerate(lines, 1) if not _NO_WORD.match(line))


def _format_of(line: str) -> LabelFormat | None:
    corners, box = (pattern.fullmatch(line) for pattern, _ in _FORMATS.values())
    if corners:
        return LabelFormat.ICDAR_2015
    return LabelFormat.ICDAR_2013 if box and re.match(r"[^\d.-]", box[2]) else None


def photo_format(lines: list[str]) -> LabelFormat | None:
    """Which of these formats most of the lines are in."""
    votes = Counter(_format_of(line) for _, line in _filled(lines))
    form = max(_FORMATS, key=votes.__getitem__)
    return form if votes[form] and 2 * votes[form] >= votes.total() else None


def read_icdar(files: Mapping[Path, list[str]], form: LabelFormat) -> Iterator[Row]:
    every = [line for lines in files.values() for _, line in _filled(lines)]
    padded = len(every) > 1 and all(line[-1] in ",;\t" for line in every)
    for path, lines in files.items():
        words = {}
        for number, line in _filled(lines):
            try:
                words[number] = _word(line[:-1] if padded else line, form)
            except LabelError as error:
                yield LabelError(f"{path}, line {number}: {error}")
        yield Entry(str(path), re.sub("(?i)^gt_", "", path.stem), list(words.values()), tuple(words))


def _word(line: str, form: LabelFormat) -> LabelledWord:
    pattern, example = _FORMATS[form]
    if not (match := pattern.fullmatch(line)):
        raise LabelError(f"expected a line such as {example!r}")
    numbers, label = match[1], match[2].strip()
    if form is LabelFormat.ICDAR_2013:
        if _format_of(line) is LabelFormat.ICDAR_2015:
            raise LabelError("four corners, where the other lines have a box")
        label = re.sub(r'^"\s*"(".*)""\s*"$', r'\1"', label)  # quoted again by a spreadsheet
        label = unescaped(label[1:-1]) if re.fullmatch('".*"', label) else label
    elif _MORE_POINTS.match(label):
        raise LabelError("more than four corners; write curved outlines in PaddleOCR's format")
    else:
        label = unquoted(label, always='"' in numbers or (";" in numbers and ";" in label))
    return LabelledWord(outline(re.findall(_NUMBER, numbers)), tidy(label), label == ILLEGIBLE)
