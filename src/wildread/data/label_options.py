"""What a user may say about a label file whose content leaves a doubt."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class LabelFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    PARQUET = "parquet"
    LMDB = "lmdb"
    ICDAR_WORDS = "icdar-words"
    MJSYNTH = "mjsynth"
    TRDG = "trdg"
    ICDAR_2013 = "icdar2013"
    ICDAR_2015 = "icdar2015"
    PADDLE_DET = "paddle-det"
    BOXES = "boxes"
    LABELME = "labelme"


@dataclass(frozen=True)
class LabelOptions:
    """None leaves a choice to the file's content."""

    format: LabelFormat | None = None
    image_column: str | None = None
    """A header or key, in any letter case, or a number counted from 1."""
    text_column: str | None = None
    image_root: Path | None = None
    """The folder that the images' paths start from."""
    encoding: str | None = None


BY_CONTENT = LabelOptions()
