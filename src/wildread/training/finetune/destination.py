"""Where a tuned model may be written. Writing replaces the whole folder."""

import glob
import tempfile
from collections.abc import Iterable
from pathlib import Path

from wildread.errors import ModelError
from wildread.modelzoo.folder import (
    CARD,
    CONFIG,
    LETTERS,
    PARTS,
    SHIPPED,
    WEIGHTS,
    WORDS,
    ModelFolder,
    check_name_is_free,
)


def check_destination(out: Path, overwrite: bool) -> None:
    """Fail now, and not after the training."""
    check_name_is_free(out)
    place = out.resolve()
    if place.is_relative_to(SHIPPED):
        raise ModelError(f"{out} is among wildread's own models; choose another folder")
    if place.exists() and not place.is_dir():
        raise ModelError(f"{out} is a file; name a new folder")
    if place.is_mount() or place == Path.cwd():
        raise ModelError(f"{out} is the current folder or a mount point; name a new folder inside it")
    if place.exists():
        if others := _strangers(place):
            raise ModelError(f"{out} holds {min(others)}, which is no part of a model; name a new folder")
        if (place / CONFIG).exists() and not overwrite:
            raise ModelError(f"{out} already holds a model; name a new folder, or pass --overwrite")
    try:
        tempfile.TemporaryDirectory(dir=next(parent for parent in place.parents if parent.exists())).cleanup()
    except OSError as error:
        raise ModelError(f"{out} can't be written ({error.strerror})") from None


def check_spares(out: Path, starting: Iterable[ModelFolder]) -> None:
    """Writing to `out` must neither replace a starting model's folder nor put a new part into it."""
    place = out.resolve()
    for folder in starting:
        if folder.path.is_relative_to(place):
            raise ModelError(f"{out} is the starting model, and the result may be worse; name a new folder")
        if place in (folder.path / part for part in PARTS):
            raise ModelError(f"{out} is the place of the starting model's own {place.name}; name a new folder")


def _strangers(folder: Path) -> set[str]:
    """What it holds besides a model and that model's parts."""
    names = {path.name for path in folder.iterdir()} - {".DS_Store"}
    if CONFIG not in names:
        return names
    parts = {part for part in PARTS if (folder / part / CONFIG).is_file()}
    within = {f"{part}/{name}" for part in parts for name in _strangers(folder / part)}
    return names - {CONFIG, WEIGHTS, WORDS, LETTERS, CARD, *ModelFolder(folder).graphs.values(), *parts} | within


def drafts_of(out: Path) -> list[Path]:
    """What exports to `out` are writing, or left behind when they were killed."""
    out = out.resolve()
    return list(out.parent.glob(f".{glob.escape(out.name)}.????????.partial"))


def still_free(out: Path, overwrite: bool) -> Path:
    """`out`, or a new folder beside it if something has been put there since it was checked."""
    try:
        check_destination(out, overwrite)
    except ModelError:
        return Path(tempfile.mkdtemp(prefix=f"{out.name}-", dir=out.parent))
    return out
