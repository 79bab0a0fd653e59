"""Checksums in a model folder's `config.json`. They catch damage, not tampering, so the quick CRC-32 serves."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

CONFIG = "config.json"
_CHECKED_SETTINGS = ("network", "graphs", "calibration")
CHECKED_FILES = ("*.onnx", "*.safetensors", "*.tsv.gz", "*.npy")


def of_file(path: Path) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"


def of_settings(config: Mapping[str, Any]) -> str:
    """Of the values, so that an editor or git may change the file's spacing and line ends."""
    values = json.dumps([config[key] for key in _CHECKED_SETTINGS], sort_keys=True)
    return f"{zlib.crc32(values.encode()):08x}"


def write_checksums(folder: str | Path, config: Mapping[str, Any] | None = None) -> None:
    """Write `config`, or the folder's own again, with checksums of the folder as it is now."""
    folder = Path(folder)
    config = config or json.loads((folder / CONFIG).read_bytes())
    files = sorted(path for pattern in CHECKED_FILES for path in folder.glob(pattern))
    checksums = {CONFIG: of_settings(config), **{path.name: of_file(path) for path in files}}
    text = json.dumps({**config, "checksums": checksums}, indent=1, ensure_ascii=False)
    (folder / CONFIG).write_text(text + "\n", "utf-8")
