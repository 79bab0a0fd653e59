"""The search ignores letter case, so that its beam holds different words. Case comes back at the end."""

import re
from collections.abc import Sequence

import numpy as np

from wildread.text.alphabet import Alphabet
from wildread.text.ctc import Table
from wildread.text.scripts import CLASS_OF

_USUAL_STYLE = 2.0
"""The log-odds in favour of a word being all capitals, all small, or capitalised."""


class CaseFolder:
    def __init__(self, alphabet: Alphabet) -> None:
        index = alphabet.index
        pairs = [(c, c.lower()) for c in alphabet.characters if c.lower() != c and c.lower() in index]
        self.capital_of = {small: capital for capital, small in pairs}
        twins = {twin: dict(pairs).get(shared, shared) for twin, shared in CLASS_OF.items() if alphabet.shares_classes}
        self._lowering = str.maketrans(dict(pairs) | twins)
        self._capitals = np.array([index[capital] for capital, _ in pairs], np.intp)
        self._smalls = np.array([index[small] for _, small in pairs], np.intp)

    def fold(self, text: str) -> str:
        return text.translate(self._lowering)

    def merge(self, table: Table) -> Table:
        """Probabilities (..., class) with each capital's moved to its small letter."""
        merged = table.copy()
        merged[..., self._smalls] += table[..., self._capitals]
        merged[..., self._capitals] = 0
        return merged

    def restore(self, folded: str, capital_odds: Sequence[float]) -> str:
        """Give each letter its case, from the log-odds that it is a capital."""

        def restyle(word: re.Match[str]) -> str:
            odds = capital_odds[word.start() : word.end()]
            size = len(odds)
            styles = [
                (sum(o for o in odds if o > 0) - _USUAL_STYLE, [o > 0 for o in odds]),
                (sum(odds), [True] * size),
                (0, [False] * size),
                (odds[0], [True] + [False] * (size - 1)),
            ]
            capitals = max(styles)[1]
            return "".join(self.capital_of.get(c, c) if up else c for c, up in zip(word[0], capitals, strict=True))

        return re.sub(r"[^\W\d_]+", restyle, folded)
