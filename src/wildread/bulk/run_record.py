"""What results don't say of their run, kept beside them: its settings, its folder, and the state of each file read.

The record is JSON Lines: one object, and then `[path, size, time of last change]` for each file.
A video that was read to its end also has `{"video": path, "rows": count}`.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from wildread.files import replacing
from wildread.modelzoo.folder import LINES, locate

FORMAT = 1
_MODEL_FILES = (".onnx", ".json", ".gz", ".npy", ".safetensors")
_LONGEST_SHOWN = 100


class RunRecord:
    def __init__(self, out: Path, settings: dict[str, Any]) -> None:
        """`settings` are all that a result depends on but its image."""
        self._out = out.resolve()
        self.path = self._out / ".run" if out.is_dir() else self._out.with_name(f".{self._out.name}.run")
        self._settings = {name: _fingerprint(name, value) for name, value in settings.items()}
        self._file: IO[bytes] | None = None

    def check(self, relative_paths: bool) -> None:
        """Raises ValueError if this run is not the recorded one. The folder matters only to relative paths."""
        try:
            with self.path.open("rb") as lines:
                head = json.loads(next(lines))
            newer, settings, folder, results = (
                head["format"] > FORMAT,
                head["settings"],
                head["folder"],
                head["results"],
            )
        except ValueError, KeyError, TypeError, StopIteration:
            raise ValueError(f"its record, {self.path}, is damaged; delete that to go on unchecked") from None
        if newer:
            raise ValueError("a newer wildread wrote it")
        for name in settings | self._settings:
            if (before := settings.get(name)) != (now := self._settings.get(name)):
                change = f"another {name}" if isinstance(before or now, dict) else f"{name} {before!r}, not {now!r}"
                raise ValueError(f"it was read with {change}; give the same settings, or start anew with --overwrite")
        moved_together = (
            Path(results).is_relative_to(folder) and self._out == Path(results).relative_to(folder).resolve()
        )
        if relative_paths and Path(folder) != Path.cwd() and not moved_together:
            raise ValueError(f"its paths start from another folder; run the command in {folder}")

    def stamps(self) -> Iterator[tuple[str, str]]:
        """Each file's path, and its stamp when it was read."""
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            next(lines, None)
            for line in lines:
                with suppress(ValueError, TypeError, LookupError):  # a line that was cut off
                    yield json.loads(line)[0], line.decode().strip()

    def videos(self) -> Iterator[tuple[str, int]]:
        """The path of each video that was read to its end, and how many rows it had."""
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError, LookupError):
                    yield (fields := json.loads(line))["video"], fields["rows"]

    def start(self, stamps: Iterable[str] = ()) -> None:
        head = {"format": FORMAT, "settings": self._settings, "folder": str(Path.cwd()), "results": str(self._out)}
        with replacing(self.path) as draft, draft.open("w", encoding="ascii") as file:
            print(json.dumps(head), file=file)
            file.writelines(f"{line}\n" for line in stamps)
        self._file = self.path.open("ab", 0)

    def add(self, line: str) -> None:
        if self._file:
            try:
                self._file.write(f"{line}\n".encode())
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self.path)) from None

    def close(self) -> None:
        if self._file:
            self._file.close()


def stamp(path: str) -> str | None:
    """It changes when the file does. None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError, ValueError:
        return None
    return json.dumps([path, status.st_size, status.st_mtime_ns])


def video_line(path: str, rows: int) -> str:
    return json.dumps({"video": path, "rows": rows})


def _fingerprint(name: str, value: Any) -> Any:
    """A model is known by its content, wherever it lies. A lexicon may be private, so only its hash is kept."""
    if name in ("model", "detector"):
        folder = locate(value)
        files = sorted(file for file in [*folder.iterdir(), *folder.glob(f"{LINES}/*")] if file.suffix in _MODEL_FILES)
        content = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    elif len(content := json.dumps(value, default=str).encode()) <= _LONGEST_SHOWN and not (
        name == "lexicon" and value
    ):
        return json.loads(content)
    return {"sha256": hashlib.sha256(content).hexdigest()}
