"""The label sets in a folder."""

import codecs
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from wildread.data.formats.entry import NoLabelsError, lists_images
from wildread.data.formats.icdar import PHOTO_FORMATS, icdar_format
from wildread.data.formats.label_set import LabelSet, read_text
from wildread.data.formats.labelme import is_labelme, without_photo
from wildread.data.label_options import LabelFormat, LabelOptions
from wildread.errors import LabelError
from wildread.files import Lines

log = logging.getLogger(__name__)

_SUFFIXES = (".csv", ".json", ".jsonl", ".mdb", ".ndjson", ".parquet", ".tab", ".tsv", ".txt")
_REFUSED_SUFFIXES = (".hocr", ".ods", ".xls", ".xlsx", ".xml")
_COMPANIONS = {"coords.txt", "filestate.txt", "imlist.txt"}
"""ICDAR, PPOCRLabel and MJSynth keep these beside their labels. They name the images too."""


def sets_at(path: Path, options: LabelOptions) -> Iterator[LabelSet]:
    """A label file, or each one in a folder and its subfolders. Files there that hold no labels are reported."""
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise LabelError(f"there is no encoding called {options.encoding!r}") from None
    choose = _ONE_A_PHOTO.get(path.name) if path.parent.is_dir() else None
    if choose and (files := choose(_shown(path.parent, [file.name for file in path.parent.iterdir()]), options)):
        yield LabelSet(path, options, files)
        return
    if not path.exists():
        raise LabelError(f"{path}: no such file or folder")
    if not path.is_dir():
        yield LabelSet(path, options)
        return
    passed: list[str] = []
    found = 0
    for file, files in _candidates(path, options):
        try:
            if file.name.lower() in _COMPANIONS:
                raise NoLabelsError(f"{file}: a list that goes with a label file")
            if file.name == "rec_gt.txt" and file.with_name("Label.txt").exists():
                raise NoLabelsError(f"{file}: the words of Label.txt again")
            yield LabelSet(file, options, files)
            found += 1
        except NoLabelsError as error:
            passed.append(str(error))
    if not found:
        raise LabelError(f"{path}: no label file in this folder" + "".join(f"; {why}" for why in passed[:3]))
    for why in passed[:10]:
        log.info("Passed over %s", why)
    if passed[10:]:
        log.info("Passed over %d more files without labels.", len(passed) - 10)


def set_name(path: Path) -> str:
    return path.resolve().parent.name if path.name in (*_ONE_A_PHOTO, "data.mdb") else path.stem


def _shown(folder: Path, names: list[str]) -> list[Path]:
    wanted = (name for name in sorted(names) if name.lower().endswith(_SUFFIXES + _REFUSED_SUFFIXES))
    return [folder / name for name in wanted if not name.startswith((".", "~$", "lock.mdb"))]


def _candidates(top: Path, options: LabelOptions) -> Iterator[tuple[Path, dict[Path, Lines]]]:
    def report(error: OSError) -> None:
        log.warning("Passed over %s: %s", error.filename, error.strerror)

    seen = set()
    for folder, subfolders, names in os.walk(top, onerror=report, followlinks=True):
        seen.add(Path(folder).resolve())
        shown = (name for name in sorted(subfolders) if not name.startswith((".", "__MACOSX")))
        subfolders[:] = [name for name in shown if Path(folder, name).resolve() not in seen]
        files = _shown(Path(folder), names)
        for name, choose in _ONE_A_PHOTO.items():
            if chosen := choose(files, options):
                yield Path(folder, name), chosen
                files = [file for file in files if file not in chosen]
        yield from ((file, {}) for file in files)


def _icdar_files(files: list[Path], options: LabelOptions) -> dict[Path, Lines]:
    """Beside files in this format, one that is empty or is merely named like them belongs to the set too."""
    if options.format and options.format not in PHOTO_FORMATS:
        return {}
    small = (file for file in files if file.suffix.lower() == ".txt" and file.stat().st_size < 1 << 20)
    texts = {file: read_text(file, options) for file in small}
    sure = {file for file, text in texts.items() if icdar_format(file, text.lines)}

    def belongs(file: Path, lines: list[str]) -> bool:
        return not "".join(lines).strip() or (file.name.lower().startswith("gt_") and not lists_images(lines))

    chosen = sure | {file for file, text in texts.items() if (sure or options.format) and belongs(file, text.lines)}
    return {file: text for file, text in texts.items() if file in chosen}


def _labelme_files(files: list[Path], options: LabelOptions) -> dict[Path, Lines]:
    if options.format and options.format != LabelFormat.LABELME:
        return {}
    texts = ((file, read_text(file, options)) for file in files if file.suffix.lower() == ".json")
    return {file: without_photo(file, text) for file, text in texts if is_labelme(text.lines)}


_ONE_A_PHOTO = {"*.txt": _icdar_files, "*.json": _labelme_files}
"""The formats with a file for each photo, under the name of the one set that a folder of them makes."""
