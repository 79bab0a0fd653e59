"""Build the shipped letter model from the text that synthetic pages are set in.

usage: python scripts/build_letter_model.py ~/.cache/wildread/texts
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from wildread.data.rng import Rng
from wildread.modelzoo.checksums import write_checksums
from wildread.modelzoo.folder import LETTERS, LINES, SHIPPED
from wildread.synth.page_text import PageText
from wildread.synth.text_sampler import LANGUAGE_SHARES
from wildread.text.letter_model import LetterModel, words_of

SENTENCES, SLOTS = 2000, 2**19
"""For each point of a language's share; and of the table."""
FLATTENING = 0.6
"""The power of a word's count. Rare words are the ones that get misread."""

text, words = PageText(Rng(1), Path(sys.argv[1])), Counter()
for text.language, share in {**LANGUAGE_SHARES, "en": 30}.items():
    own = Counter(word for _ in range(round(SENTENCES * (share + 1))) for word in words_of(text.sentence()))
    words.update({word: count**FLATTENING for word, count in own.items()})
np.save(SHIPPED / LINES / LETTERS, LetterModel.of(words, SLOTS).table)
write_checksums(SHIPPED / LINES)
