"""ICDAR's photos: one text file a photo, and one line a word."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from wildread.data.formats.cells import unquoted
from wildread.data.formats.entry import Entry, LabelledWord, Row, labelled_word, lists_images
from wildread.data.formats.lines import unescaped
from wildread.data.formats.outlines import outline, upright
from wildread.data.formats.unsupported import YOLO_LINE
from wildread.data.label_options import LabelFormat
from wildread.errors import LabelError

_NUMBER = r"-?\d{1,6}(?:\.\d+)?(?:[eE]\+0?[0-5]|[eE]-\d+)?"
_SEPARATOR = r"(?: *[,;\t] *| +)"
_FIELD = rf'(?:" ?)?{_NUMBER}"?{_SEPARATOR}'
_FORMATS = {
    LabelFormat.ICDAR_2015: (re.compile(rf"((?:{_FIELD}){{8}})(.*)"), "10,20,150,22,149,60,9,58,BAKERY"),
    LabelFormat.ICDAR_2013: (re.compile(rf"((?:{_FIELD}){{4}})(.*)"), '10 20 150 60 "BAKERY"'),
}
_CVAT = re.compile(rf'((?:(?:{_NUMBER}{_SEPARATOR}){{2}}){{2,}})"(.*)"')
"""CVAT quotes every label, and mixes boxes with polygons of any length."""
_NO_WORD = re.compile(r'#(?!.*([,; \t]+\d+){3})|sep=.$|[\s,;"]*$')
_MORE_POINTS = re.compile(r"(-?\d+,){4,}\D|(-?\d+,){6}")
PHOTO_FORMATS = frozenset(_FORMATS)


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((n, line.lstrip("\ufeff ").rstrip(" ")) for n, line in enumerate(lines, 1) if not _NO_WORD.match(line))


def _format_of(line: str) -> LabelFormat | None:
    corners, box = (pattern.fullmatch(line) for pattern, _ in _FORMATS.values())
    if corners:
        return None if YOLO_LINE.match(line) else LabelFormat.ICDAR_2015
    return LabelFormat.ICDAR_2013 if (box and re.match(r"[^\d.-]", box[2])) or _CVAT.fullmatch(line) else None


def icdar_format(path: Path, lines: list[str]) -> LabelFormat | None:
    """Which of these formats most of the lines are in."""
    # A table's first columns may be numbers, and the one word of a photo may be `logo.png`.
    if lists_images(lines) and not path.name.lower().startswith("gt_"):
        return None
    votes = Counter(_format_of(line) for _, line in _filled(lines))
    form = max(_FORMATS, key=votes.__getitem__)
    return form if votes[form] and votes[None] <= votes.total() / 2 else None


def read_icdar(files: Mapping[Path, list[str]], form: LabelFormat) -> Iterator[Row]:
    every = [line for lines in files.values() for _, line in _filled(lines)]
    padded = len(every) > 1 and all(line[-1] in ",;\t" for line in every)
    quoted = 2 * sum(bool(_CVAT.fullmatch(line[:-1] if padded else line)) for line in every) > len(every)
    for path, lines in files.items():
        words, faults = {}, []
        for number, line in _filled(lines):
            try:
                words[number] = _word(line[:-1] if padded else line, form, quoted)
            except LabelError as error:
                faults.append(LabelError(f"{path}, line {number}: {error}"))
        yield Entry(str(path), re.sub("(?i)^gt_", "", path.stem), list(words.values()), tuple(words))
        yield from faults


def _word(line: str, form: LabelFormat, quoted: bool) -> LabelledWord:
    line = re.sub(r'(?<=[,;\t])"\s*"(".*)""\s*"$', r'\1"', line) if form is LabelFormat.ICDAR_2013 else line
    if (quoted or form is LabelFormat.ICDAR_2013) and (match := _CVAT.fullmatch(line)):
        return labelled_word(upright(outline(re.findall(_NUMBER, match[1]))), unescaped(match[2]).replace('""', '"'))
    pattern, example = _FORMATS[form]
    if not (match := pattern.fullmatch(line)):
        raise LabelError(f"expected a line such as {example!r}")
    numbers, label = match[1], match[2].strip()
    if form is LabelFormat.ICDAR_2013:
        if _format_of(line) is LabelFormat.ICDAR_2015:
            raise LabelError("four corners, where the other lines have a box")
        label = unescaped(label[1:-1]) if re.fullmatch('".*"', label) else label
    elif _MORE_POINTS.match(label):
        raise LabelError("more than four corners; put every label in quotation marks")
    else:
        label = unquoted(label, always='"' in numbers or (";" in numbers and ";" in label))
    return labelled_word(outline(re.findall(_NUMBER, numbers)), label)
