"""A list of words with their Zipf frequencies, kept as text: a dict of them would take ten times the memory."""

import gzip
import re
import zlib
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path

from wildread.errors import ModelError

_PAGE = 400
_NOTICE = re.compile(r"(?:#.*\n)*")


class WordTable:
    def __init__(self, text: str) -> None:
        """`text` has a line for each word, in code point order: the word, a tab and its frequency."""
        self._pages: list[str] = []
        self._first_words: list[str] = []
        text, start = "\n" + text, 0
        while start < len(text) - 1:
            end = text.find("\n", min(start + _PAGE, len(text) - 1))
            self._pages.append(text[start : end + 1])
            self._first_words.append(text[start + 1 : text.index("\t", start)])
            start = end

    @classmethod
    def read(cls, path: Path) -> WordTable:
        """The file opens with its source's notice, in lines that start with `#`."""
        try:
            text = _NOTICE.sub("", gzip.decompress(path.read_bytes()).decode(), 1)
            if not path.stat().st_size or text.count("\t") != text.count("\n") or text[-1:] not in ("", "\n"):
                raise ValueError("each line needs a word, a tab and a number")
            return cls(text)
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
            raise ModelError(f"{path}: not a word table ({error})") from None

    @classmethod
    def of(cls, frequencies: Mapping[str, float]) -> WordTable:
        return cls("".join(f"{word}\t{frequencies[word]:.1f}\n" for word in sorted(frequencies)))

    def write(self, path: Path, notice: str = "") -> None:
        lines = [*(f"# {line}\n" for line in notice.splitlines()), *(page[1:] for page in self._pages)]
        path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))

    def __bool__(self) -> bool:
        return bool(self._pages)

    def zipf(self, word: str) -> float:
        """0 for a word that isn't listed."""
        number = bisect_right(self._first_words, word)
        _, found, rest = self._pages[number - 1].partition(f"\n{word}\t") if number else ("", "", "")
        return float(rest[: rest.index("\n")]) if found else 0

    def has_prefix(self, prefix: str) -> bool:
        number, start = bisect_right(self._first_words, prefix), "\n" + prefix
        return any(start in page for page in self._pages[max(number - 1, 0) : number + 1])
