"""Read text as people save it, and write a file or a folder whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def read_lines(path: Path) -> list[str]:
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return re.split(r"\r\n|\r|\n", text or "")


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
