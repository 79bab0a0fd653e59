"""Build the shipped word tables from SCOWL, as Debian's `scowl` package has it.

usage: python scripts/build_word_table.py /usr/share/dict/scowl
"""

import sys
from pathlib import Path

from wildread.modelzoo.checksums import write_checksums
from wildread.modelzoo.folder import SHIPPED, WORDS
from wildread.text.word_table import WordTable

ZIPF = {10: 5.0, 20: 4.1, 35: 3.2, 40: 2.9, 50: 2.6, 55: 2.2, 60: 2.0, 70: 1.2}
"""SCOWL has no frequencies, only levels from common to rare. This is a rough Zipf frequency for each."""
NAME_BONUS = 0.6
"""Names and abbreviations are commoner on signs than their levels say."""
PREFACE = """\
English words from SCOWL (http://wordlist.aspell.net), levels 10 to 70. This is a modified version: the words are in
small letters, short ones and possessives are left out, and each has a rough Zipf frequency in place of its level.

"""

frequencies: dict[str, float] = {}
for path in Path(sys.argv[1]).iterdir():
    spelling, _, category = path.stem.partition("-")
    if spelling in ("english", "american", "british") and (level := int(path.suffix[1:])) in ZIPF:
        zipf = ZIPF[level] + NAME_BONUS * (category != "words")
        for word in path.read_text("utf-8").lower().split():
            if len(word) > 2 and not word.endswith("'s"):
                frequencies[word] = max(frequencies.get(word, 0), zipf)

notice = PREFACE + (Path(__file__).parents[1] / "LICENSE-SCOWL").read_text("utf-8")
for table in SHIPPED.glob(f"*/{WORDS}"):
    WordTable.of(frequencies).write(table, notice)
    write_checksums(table.parent)
