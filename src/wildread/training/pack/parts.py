"""The things that a pack holds. Each can write itself in less room, by keeping a random part."""

import io
import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from fontTools import subset
from fontTools.ttLib import TTFont

from wildread.data.formats.entry import LabelledWord
from wildread.data.formats.parquet import write_parquet
from wildread.data.labels import LabelSet
from wildread.errors import LabelError, RecipeError
from wildread.synth.font_survey import Font
from wildread.synth.fonts import EVERYDAY_FAMILIES, PACKED_SURVEY, FontPool
from wildread.synth.foreign import SCRIPTS

log = logging.getLogger(__name__)

_FILE_BYTES, _ROW_BYTES, _POINT_BYTES = 3000, 24, 18
"""What Parquet may add to the images and texts."""
_FONTS_A_SCRIPT = 2


class Labels:
    def __init__(self, labels: LabelSet) -> None:
        self.labels = labels
        self.size = _FILE_BYTES + sum(size for size, _ in self._rows())

    def _rows(self) -> Iterator[tuple[int, tuple[bytes, str | list[LabelledWord]]]]:
        for row in self.labels.read():
            if isinstance(row, LabelError) or (isinstance(row[1], Path) and not row[1].is_file()):
                continue
            label, image = row[0].label, row[1].read_bytes() if isinstance(row[1], Path) else row[1]
            words = [LabelledWord([], label)] if isinstance(label, str) else label
            extra = sum(_ROW_BYTES + len(word.text.encode()) + _POINT_BYTES * len(word.polygon) for word in words)
            yield len(image) + extra, (image, label)

    def write(self, target: Path, room: float) -> float:
        """Returns the share of its rows that it kept."""
        sizes = [size for size, _ in self._rows()]
        kept, room = set(), room - _FILE_BYTES
        for number in Random(0).sample(range(len(sizes)), len(sizes)):
            if (room := room - sizes[number]) < 0:
                break
            kept.add(number)
        write_parquet(target, (row for n, (_, row) in enumerate(self._rows()) if n in kept), self.labels.has_photos)
        if faulty := len(self.labels.rows) - len(sizes):
            log.warning("Left out %d faulty rows. `wildread data check %s` lists them.", faulty, self.labels.path)
        return len(kept) / max(len(sizes), 1)


class Texts:
    def __init__(self, folder: Path) -> None:
        self.files = sorted(folder.glob("*.txt"))
        self.size = sum(file.stat().st_size for file in self.files)
        if not self.size:
            raise RecipeError(f"data.texts: {folder} has no .txt file with text in it")

    def write(self, target: Path, room: float) -> float:
        """The start of each file, as code must stay in order."""
        target.mkdir(parents=True)
        for file in self.files:
            content = file.read_bytes()
            if room < self.size:
                content = content[: content.rfind(b"\n", 0, int(len(content) * room / self.size)) + 1]
            if content:
                (target / file.name).write_bytes(content)
        return min(room / self.size, 1) if any(target.iterdir()) else 0


class Fonts:
    """Cut down to the glyphs that samples use. Their survey goes with them, which saves minutes at the start."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.pool = FontPool(folders)

    def write(self, target: Path, room: float) -> float:
        target.mkdir(parents=True)
        rng, rows, scripts = Random(0), list[Font](), Counter[str]()
        latin = rng.sample(self.pool.latin, len(self.pool.latin))
        foreign = [f for fonts in self.pool.by_script.values() for f in sorted(fonts, key=_size)[:_FONTS_A_SCRIPT]]
        for font in dict.fromkeys([*latin[:20], *foreign, *latin]):
            wanted = [name for name in font.scripts.split() if scripts[name] < _FONTS_A_SCRIPT]
            if not (content := _subset(font, font.characters + "".join(SCRIPTS[name] for name in wanted))):
                continue
            row = font._replace(path=f"{len(rows)}-{Path(font.path).stem}.woff", scripts=" ".join(wanted))
            if (size := len(content) + len(json.dumps(row, ensure_ascii=False).encode()) + 2) <= room:
                (target / row.path).write_bytes(content)
                rows.append(row)
                scripts.update(wanted)
                room -= size
            elif font not in foreign:
                break
        (target / PACKED_SURVEY).write_text(json.dumps(rows, ensure_ascii=False), "utf-8")
        return sum(bool(row.characters) for row in rows) / len(latin)


def _size(font: Font) -> int:
    return Path(font.path).stat().st_size


def _subset(source: Font, characters: str) -> bytes | None:
    """Hints are large. Only the fonts that screens show at small sizes keep theirs."""
    path, options = source.path, subset.Options(layout_features=[], hinting=source.family in EVERYDAY_FAMILIES)
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.options.drop_tables += ["GSUB", "GPOS", "GDEF", "kern", "MATH"]
    subsetter.populate(text=characters + " ")
    try:
        with TTFont(path, fontNumber=0, recalcBBoxes=False, recalcTimestamp=False) as font:
            subsetter.subset(font)
            font.flavor = "woff"
            font.save(file)
    except Exception as error:  # fontTools raises nearly anything on an odd file
        log.warning("Left out %s, which can't be cut down (%r).", path, error)
        return None
    return file.getvalue()
