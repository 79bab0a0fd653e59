"""The fonts to draw with, and how often to pick each."""

import hashlib
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from wildread.data.rng import Rng
from wildread.errors import WildreadError
from wildread.synth.font_survey import SURVEY_VERSION, Font, survey

SYSTEM_FOLDERS = (
    "/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts",
    "/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "C:/Windows/Fonts",
)  # fmt: skip
_SUFFIXES = {".ttf", ".otf", ".ttc", ".woff"}
PACKED_SURVEY = f"survey-{SURVEY_VERSION}.json"
"""`wildread pack` leaves this beside its fonts."""


def _sign_weight(font: Font) -> float:
    """Signs are mostly bold, upright and without serifs."""
    if font.ornate:
        return 5
    boldness = 0.15 if font.stroke < 0.06 else 1 if font.stroke < 0.15 else 2.5
    return boldness * (2.2 if font.sans else 1) * (0.3 if font.slanted else 1) * (0.4 if font.monospaced else 1)


def _plain_weight(font: Font) -> float:
    plain = 0.07 < font.stroke < 0.2 and not (font.slanted or font.ornate)
    return (1 if plain else 1e-3) * (6 if font.monospaced else 2 if font.sans else 0.7)


def _till_weight(font: Font) -> float:
    return _plain_weight(font) * (5 if font.monospaced else 1)


def _plate_weight(font: Font) -> float:
    plain = 0.1 < font.stroke < 0.24 and not (font.slanted or font.ornate) and (font.sans or font.monospaced)
    return 1 if plain else 1e-3


EVERYDAY_FAMILIES = frozenset([
    "dejav", "liber", "arimo", "tinos", "cousi", "noto", "robot", "open", "carli", "calad", "nimbu", "texgy", "cmu",
    "latin", "inter", "lato", "sourc", "freem", "frees", "linux", "fira", "pt", "ibm", "chari", "old", "c", "p",
])  # fmt: skip
"""The families that screens and offices use, and the twins of such."""


def _page_weight(font: Font) -> float:
    if font.ornate or font.capitals_only or not 0.05 < font.stroke < 0.24:
        return 0.03
    usual = (0.25 if font.slanted else 1) * (0.4 if font.stroke > 0.16 else 1) * (0.5 if font.monospaced else 1)
    return usual * (16 if font.family in EVERYDAY_FAMILIES else 1)


def _book_weight(font: Font) -> float:
    return _page_weight(font) * (0.02 if font.sans or font.monospaced else 1)


def _code_weight(font: Font) -> float:
    return _page_weight(font) * (200 if font.monospaced else 1)


STYLES: dict[str, Callable[[Font], float]] = {
    "sign": _sign_weight,
    "plain": _plain_weight,
    "page": _page_weight,
    "book": _book_weight,
    "code": _code_weight,
    "till": _till_weight,
    "plate": _plate_weight,
}


class FontPool:
    """The usable fonts in some folders, or else the system's."""

    def __init__(self, folders: Sequence[str | Path] = ()) -> None:
        fonts = _packed(folders) or _survey_all(_find(folders))
        self.latin = [font for font in fonts if font.characters]
        if not self.latin:
            where = ", ".join(map(str, folders)) or "the system's font folders"
            raise WildreadError(f"no font with Latin letters in {where}; scripts/install-fonts.sh gets some")
        self.by_script: dict[str, list[Font]] = defaultdict(list)
        for font in fonts:
            for script in font.scripts.split():
                self.by_script[script].append(font)
        self._families: dict[str, list[Font]] = defaultdict(list)
        for font in self.latin:
            self._families[font.family].append(font)
        self._cumulative = {style: self._weigh(weight) for style, weight in STYLES.items()}

    def _weigh(self, weight: Callable[[Font], float]) -> list[float]:
        """A family of many files gets little more than a family of one."""
        return list(itertools.accumulate(weight(font) / len(self._families[font.family]) ** 0.7 for font in self.latin))

    def sibling(self, font: Font, rng: Rng) -> Font:
        """Of the same family, and so often its bold or its italic."""
        return rng.choice([each for each in self._families[font.family] if not each.capitals_only] or [font])

    def pick(self, text: str, rng: Rng, style: str = "sign") -> tuple[Font, str] | None:
        """A font that has every glyph of `text`, and the text as that font shows it."""
        for _ in range(30 if text.isascii() else 100):
            font = rng.choices(self.latin, cum_weights=self._cumulative[style])[0]
            shown = text.upper() if font.capitals_only else text
            if has_glyphs(font, shown) and not (font.ornate and shown.isupper()):
                return font, shown
        return None


def has_glyphs(font: Font, text: str) -> bool:
    return _as_set(font.characters).issuperset(text)


@cache
def _as_set(characters: str) -> frozenset[str]:
    return frozenset(characters)


def _packed(folders: Sequence[str | Path]) -> list[Font]:
    if len(folders) != 1 or not (file := Path(folders[0]).expanduser() / PACKED_SURVEY).is_file():
        return []
    return [Font(str(file.parent / name), *rest) for name, *rest in json.loads(file.read_bytes())]


def _find(folders: Sequence[str | Path]) -> list[Path]:
    for folder in folders:
        if not Path(folder).expanduser().is_dir():
            raise WildreadError(f"{folder}: no such font folder")
    found = (path for folder in folders or SYSTEM_FOLDERS for path in Path(folder).expanduser().rglob("*"))
    return sorted({p.resolve() for p in found if p.suffix.lower() in _SUFFIXES and p.is_file()})


def _survey_all(paths: list[Path]) -> list[Font]:
    """Surveying thousands of fonts takes a minute or two, so the result is kept on disk."""
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime) for path in paths]
    key = hashlib.sha256(repr((SURVEY_VERSION, stamps)).encode()).hexdigest()[:16]
    kept = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "wildread" / f"fonts-{key}.json"
    with suppress(OSError, json.JSONDecodeError):
        return [Font(*row) for row in json.loads(kept.read_bytes())]
    fonts = [font for font in map(survey, paths) if font]
    with suppress(OSError):  # a read-only home costs only time
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(fonts))
    return fonts
