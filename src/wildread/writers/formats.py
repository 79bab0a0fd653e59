"""The output formats. A new one needs a `Writer`, and its name and suffixes here."""

from enum import StrEnum
from importlib import import_module

from wildread.writers.base import Writer


class Format(StrEnum):
    TEXT = "text"
    LAYOUT = "layout"
    JSONL = "jsonl"
    CSV = "csv"
    HOCR = "hocr"
    PARQUET = "parquet"
    XLSX = "xlsx"
    PDF = "pdf"

    @property
    def writer(self) -> type[Writer]:
        """`CsvWriter` of the module `csv`, and so on. It is imported on demand, as some need an extra."""
        return getattr(import_module(f"wildread.writers.{self}"), f"{self.title()}Writer")


SUFFIXES = {
    ".txt": Format.TEXT, ".jsonl": Format.JSONL, ".ndjson": Format.JSONL, ".csv": Format.CSV, ".hocr": Format.HOCR,
    ".html": Format.HOCR, ".parquet": Format.PARQUET, ".xlsx": Format.XLSX, ".pdf": Format.PDF,
}  # fmt: skip
NOT_FOR_STDOUT = (Format.PARQUET, Format.XLSX, Format.PDF)
FOR_VIDEO = (Format.TEXT, Format.JSONL, Format.CSV, Format.XLSX, Format.PARQUET)
RESUMABLE = (Format.JSONL, Format.CSV, Format.PARQUET)
