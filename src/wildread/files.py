"""Read text as people save it, and write a file or a folder whole or not at all."""

import codecs
import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]")
"""Any bytes decode as Windows-1252, but these come from another script's code page, or from damaged UTF-8."""


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252, unless another encoding is named."""
    from bs4.dammit import UnicodeDammit

    if not (content := path.read_bytes()):
        return [""]
    decoded = UnicodeDammit(content, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"])
    used, text = decoded.original_encoding or "utf-8", decoded.unicode_markup or ""
    if encoding:
        plausible = codecs.lookup(used).name == codecs.lookup(encoding).name
    else:
        plausible = used.startswith("utf") or (used == "windows-1252" and not _NOT_WESTERN.search(content))
    if not plausible or text.count("\0") > len(text) / 4:
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise OSError(errno.EILSEQ, f"not text in {expected}; save it as UTF-8", str(path))
    return re.split(r"\r\n|\r|\n", text)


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
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if target.is_dir():
            target.rename(old)
        draft.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(work)
