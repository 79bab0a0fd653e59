"""Where the images are that a label file names."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from wildread.data.formats.entry import names_an_image
from wildread.errors import LabelError

log = logging.getLogger(__name__)

_FOR_IMAGES = re.compile("(?i)(im(g|age)|crop|photo|picture)s?$")
_FOR_LABELS = re.compile(r"(?i)(^|[\W_])(gts?|labels?|ann(o|ots?|otations?)?|ground.?truth|txt|box(es)?)$")
_ABSOLUTE = re.compile("/|[A-Za-z]:/")
_SPLITS = re.compile("train|val|test")
_LEVELS_UP, _MOST_FOLDERS = 3, 200


class ImageFinder:
    """All of a set's paths start from one folder, so that a lost image is never replaced by a namesake."""

    def __init__(self, labels: Path, sample: Sequence[str], root: Path | None) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self.root, self._dropped = root or labels.parent, 0
        """`_dropped` counts the leading folders of another machine's absolute paths."""
        if not sample or 2 * (at_home := self._hits(self.root, 0, sample)) > len(sample):
            return
        written = sample[0].replace("\\", "/")
        places = [
            (folder, dropped)
            for folder in ([root] if root else _nearby(labels.parent, "/" in written))
            for dropped in (range(1, written.count("/") + 1) if _ABSOLUTE.match(written) else [0])
        ]
        hits = {place: self._hits(*place, sample) for place in places}
        if (most := max(hits.values(), default=0)) > at_home:
            # The right folder may lack an image, while another set's has a namesake for each.
            likely = [place for place in places if hits[place] == most or 2 * hits[place] > len(sample)]
            self.root, self._dropped = _choose(labels, likely, written)
            log.info("%s: taking its images from %s", labels, self.root)

    def _hits(self, root: Path, dropped: int, sample: Sequence[str]) -> int:
        return sum(bool(self._matches(_joined(root, dropped, written))) for written in sample)

    def __call__(self, written: str) -> Path:
        path = _joined(self.root, self._dropped, written)
        matches = self._matches(path)
        if len(matches) > 1:
            raise LabelError(f"{written} could be {' or '.join(match.name for match in matches)}")
        return matches[0] if matches else path

    def _matches(self, path: Path) -> list[Path]:
        """The file itself or, as Windows and macOS would find it, in another case. The suffix may be left out."""
        if os.path.isfile(path):  # noqa: PTH113, as Path.is_file raises on a name that is too long
            return [path]
        if path.parent not in self._listings:
            listing = defaultdict(list)
            with suppress(OSError, ValueError):
                for name in sorted(filter(names_an_image, os.listdir(path.parent))):  # noqa: PTH208
                    listing[_folded(name)].append(name)
                    listing[_folded(name.rpartition(".")[0])].append(name)
            self._listings[path.parent] = listing
        return [path.parent / name for name in self._listings[path.parent].get(_folded(path.name), ())]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _joined(root: Path, dropped: int, written: str) -> Path:
    return root / written.replace("\\", "/").split("/", dropped)[-1]


def _subfolders(folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(folder / entry.name for entry in entries if entry.is_dir())[:_MOST_FOLDERS]
    return []


def _nearby(home: Path, has_folders: bool) -> Iterable[Path]:
    """The folder and those in it. A bare name is sought further only from a folder that is named for labels."""
    inside, full = _subfolders(home), home.resolve()
    apart = bool(_FOR_LABELS.search(full.name))
    above = full.parents[: _LEVELS_UP if has_folders else int(apart)]
    beside = [
        folder
        for folder in (_subfolders(full.parent) if apart else [])
        if _FOR_IMAGES.search(folder.name) and len(set(_SPLITS.findall(f"{folder.name} {full.name}".lower()))) < 2
    ]
    deeper = [sub for folder in inside + beside if _FOR_IMAGES.search(folder.name) for sub in _subfolders(folder)]
    deeper += [folder / "images" for folder in inside if (folder / "images").is_dir()]
    return dict.fromkeys([home, *inside, *above, *beside, *deeper])


def _choose(labels: Path, places: list[tuple[Path, int]], written: str) -> tuple[Path, int]:
    """Training and test images often have the same names. Their folders' names may settle it."""
    places = list({_joined(*place, written).resolve(): place for place in reversed(places)}.values())[::-1]
    if len(places) == 1:
        return places[0]

    def split_names(path: Path) -> list[str]:
        return _SPLITS.findall(path.name.lower()) or _SPLITS.findall(path.resolve().parent.name.lower())

    usual = [place for place in places if place[0] == labels.parent / "images"]
    alike = [place for place in places if split_names(place[0]) == split_names(labels) != []]
    if settled := next((chosen for chosen in (alike, usual) if len(chosen) == 1), None):
        return settled[0]
    folders = " or ".join(str(_joined(*place, written).parent) for place in places[:4])
    raise LabelError(f"{labels}: its images could be in {folders}; give --image-root")
