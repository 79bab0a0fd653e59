"""Text that isn't Unicode is taken for Windows-1252. Which of its characters may really be another alphabet's?"""

import re
from collections.abc import Iterator
from typing import NamedTuple

OTHER_SCRIPT = "cp1251"
"""It stands for every code page of a script that isn't Latin."""
_LATIN = ("cp1250", "cp1254", "cp1257")
_OLD_WESTERN = re.compile(r"(?<=[^\W\d_])[‚ƒ„†‡ˆ‰Š‹Ž˜š›žŸ]")
"""Where Excel's "CSV (Macintosh)" and "CSV (MS-DOS)" have accented letters."""


class Ambiguity(NamedTuple):
    position: int
    code_page: str
    character: str
    """What stands at the position if the text is in that code page."""


def ambiguities(text: str) -> Iterator[Ambiguity]:
    """`Café`, `Müller` and `£5` have none. `Crème` does, as the same bytes are `Crčme` in Czech."""

    def under(code_page: str, position: int) -> Ambiguity:
        return Ambiguity(position, code_page, text[position].encode("cp1252", "replace").decode(code_page, "replace"))

    for word in re.finditer(r"\S+", "" if text.isascii() else text):
        foreign = [n for n in range(*word.span()) if not text[n].isascii()]
        letters = [n for n in foreign if text[n].isalpha()]
        if not re.search("[A-Za-z]", word[0] if len(letters) > 1 else text):
            yield from (under(OTHER_SCRIPT, n) for n in letters)
        for n in foreign:
            if any(map(str.isalpha, text[max(n - 1, 0) : n + 2])):
                rivals = (under(code_page, n) for code_page in _LATIN)
                yield from (rival for rival in rivals if rival.character.isalpha() and rival.character != text[n])
            if _OLD_WESTERN.match(text, n):
                yield under("mac_roman", n)
