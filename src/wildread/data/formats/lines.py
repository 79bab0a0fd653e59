"""Lists of crops that are not tables: ICDAR's words, MJSynth's annotations and TRDG's labels."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from wildread.data.formats.entry import SUFFIX, Entry, Row, mentions_an_image, tidy
from wildread.data.label_options import LabelFormat
from wildread.errors import LabelError

log = logging.getLogger(__name__)

_ICDAR_WORDS = re.compile(rf'(?P<image>[^\t]+?{SUFFIX}),\s*"(?P<label>.*)"[,\s]*')
_MJSYNTH = re.compile(rf"(?P<image>(.*[/\\])?\d+_(?P<label>[^/\\]*)_(?P<index>\d+){SUFFIX})( +(?P<number>\d+))?\s*")
_TRDG = re.compile(rf"(?P<image>[^\t]+?{SUFFIX})[ \xa0](?P<label>.*)")
_FORMATS = {
    LabelFormat.ICDAR_WORDS: (_ICDAR_WORDS, 'word_7.png, "Open late"'),
    LabelFormat.MJSYNTH: (_MJSYNTH, "./12/3/45_Lantern_43210.jpg 43210"),
    LabelFormat.TRDG: (_TRDG, "17.jpg Open late"),
}
LINE_FORMATS = frozenset(_FORMATS)


def line_format(path: Path, lines: list[str]) -> LabelFormat | None:
    """Which of these formats most of a file's first lines are in."""
    sample = [line for line in lines if line.strip(" \t,;") and not line.startswith("#")]

    def most(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        matches = [match for line in sample if (match := pattern.fullmatch(line))]
        return matches if 2 * len(matches) >= len(sample) and len(matches) > len(named) / 2 else []

    named = list(filter(mentions_an_image, sample))
    if matches := most(_ICDAR_WORDS):
        escaped = any(re.search(r'\\".', match["label"] + '"') for match in matches)
        like_csv = any('"' in re.sub(r"\\.", "", match["label"]) for match in matches)
        if escaped or (len(matches) == len(named) == len(sample) and not like_csv and ', "' in sample[0]):
            return LabelFormat.ICDAR_WORDS
    if matches := most(_MJSYNTH):
        if path.name.lower().startswith("annotation") or re.search(r"\d[/\\]\d+[/\\]\d+_", matches[0]["image"]):
            return LabelFormat.MJSYNTH
        if all(match["index"] == match["number"] for match in matches):
            raise LabelError(
                f"{path}: the label could be {matches[0]['label']!r} or {matches[0]['number']!r}; "
                "give --label-format mjsynth or trdg"
            )
    in_table = re.compile(rf"{SUFFIX} *[\t,;|]|[\t,;|].*{SUFFIX}\s*$")
    if 2 * sum(not in_table.search(match[0]) for match in most(_TRDG)) > len(named):
        return LabelFormat.TRDG
    return None


def read_list(path: Path, lines: list[str], form: LabelFormat) -> Iterator[Row]:
    (pattern, example), begun = _FORMATS[form], False
    for number, line in enumerate(lines, 1):
        origin = f"{path}, line {number}"
        if match := pattern.fullmatch(line.lstrip("\ufeff ")):
            label, begun = match["label"], True
            yield Entry(origin, match["image"], tidy(unescaped(label) if pattern is _ICDAR_WORDS else label))
        elif line.strip(" \t,;"):
            if mentions_an_image(line) or (begun and not line.startswith("#")):
                yield LabelError(f"{origin}: expected a line such as {example!r}")
            else:
                log.info("%s: taken for a title or a comment, as it names no image", origin)


def unescaped(label: str) -> str:
    return re.sub(r"""\\(["'\\])""", r"\1", label)
