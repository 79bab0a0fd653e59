"""Read text as people save it, and write a file or a folder whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


class Lines(NamedTuple):
    lines: list[str]
    assumed_western: bool
    """The bytes aren't Unicode, and nobody named their encoding, so the letters outside ASCII may be wrong."""


def decode_lines(content: bytes, encoding: str | None = None) -> Lines:
    """`encoding` is that of text which isn't Unicode. Raises a UnicodeError for what isn't text."""
    import chardet

    legacy = encoding or "cp1252"
    found = chardet.detect(content, include_encodings=[*_UNICODE, legacy], max_bytes=len(content) + 1)["encoding"]
    if not found and b"\0" in content:
        raise UnicodeError("not text")
    found = found or "utf-8"  # one control character in a file's name doesn't make a short file binary
    is_unicode = found.lower().startswith("utf")
    text = content.decode(found if is_unicode else legacy)
    return Lines(re.split(r"\r\n|\r|\n", text), not (is_unicode or encoding or text.isascii()))


@contextmanager
def locked(lock_file: Path, if_taken: Exception) -> Iterator[None]:
    """Keep a second process out. The lock ends with this one, however that ends."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock_file, blocking=False).acquire()
    except Timeout:
        raise if_taken from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, filelock removes it
                lock_file.unlink()


def clear_drafts(folder: Path) -> None:
    """Remove what `replacing` left in a folder when its process was killed."""
    for work in folder.glob(".*.partial"):
        shutil.rmtree(work)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or a folder at. It takes `target`'s place once it is complete."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    work = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    work.mkdir()
    draft, old = work / target.name, work / f"{target.name}.old"
    try:
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if target.is_dir():
            target.rename(old)
        draft.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(work)
