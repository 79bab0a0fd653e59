"""The word prior learns the user's words, or it would pull them towards English ones."""

import gzip
import string
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from wildread.text.word_table import WordTable

_ZIPF = 4.5
"""That of a common word."""


def with_own_words(table: Path, labels: Iterable[str]) -> WordTable:
    """Add each word that recurs in different labels. Codes stay out: a listed one would attract its neighbours."""
    counts = Counter(
        word for label in set(labels) for word in {part.strip(string.punctuation) for part in label.lower().split()}
    )
    own = [word for word, count in counts.items() if count > 1 and len(word) > 3 and word.isalpha()]
    rows = (line.split("\t") for line in gzip.decompress(table.read_bytes()).decode().splitlines())
    listed = {word: float(zipf) for word, zipf in rows}
    return WordTable.of(listed | {word: max(listed.get(word, 0), _ZIPF) for word in own})
