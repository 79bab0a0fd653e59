"""Any bytes are text in Windows-1252. Only the images can tell whether labels that were taken for it really are."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from rapidfuzz.distance import Levenshtein

from wildread.data.crops import LabelledCrop, crops_in
from wildread.data.formats.entry import Entry
from wildread.data.formats.label_set import LabelSet
from wildread.errors import ImageError, LabelError
from wildread.text.code_pages import OTHER_SCRIPT, ambiguities
from wildread.text.normalise import plain_punctuation

_CROPS_A_CHARACTER = 3
_BARE = str.maketrans("øœ", "oæ")


def check_encoding(labels: LabelSet) -> None:
    """Where another code page would give other letters, the images must show the Western ones more often than not.

    The shipped model judges, as the user's own may know no accents. It needn't know the other alphabet: it is enough
    that it doesn't see `Ñ` in `С`, or `ø` in `ř`.
    """
    if not (crops := _ambiguous_crops(labels)):
        return
    from wildread.reader import Reader

    read = Reader(threads=1, prior=False).crop_reader()
    margins: Counter[str] = Counter()
    disputed: dict[str, LabelledCrop] = {}
    for crop in crops:
        shown = _characters_shown(crop, lambda crop: read(crop.load(), crop.name).text)
        for position, code_page, rival in ambiguities(crop.text):
            if shown is None and code_page != OTHER_SCRIPT:  # the row is reported as faulty, and is never used
                continue
            seen = (shown or {}).get(position)
            margins[code_page] += (vote := _vote(seen, crop.text[position].lower(), rival.lower(), code_page))
            if vote <= 0:
                disputed.setdefault(code_page, crop)
    if margins and margins[code_page := min(margins, key=margins.__getitem__)] <= 0:
        crop = disputed[code_page]
        raise LabelError(
            f"{crop.origin}: the file is not UTF-8, and in Windows-1252 the label is {crop.text!r}, which its image "
            "doesn't bear out; give the file's --encoding, such as cp1250 (Central European), cp1251 (Cyrillic) or, "
            "if the label is right, cp1252"
        )


def _vote(seen: str | None, western: str, rival: str, code_page: str) -> int:
    """1 for the Western character, -1 against it, and 0 where a letter read without its accent could be either."""
    if seen == western:
        return 1
    if seen in (None, rival) or code_page == OTHER_SCRIPT:  # whose А would pass for an À that lost its accent
        return -1
    return int(_bare(western) != _bare(rival))


def _ambiguous_crops(labels: LabelSet) -> list[LabelledCrop]:
    """The first few for each character in doubt."""
    counts: Counter[tuple[str, str]] = Counter()

    def wanted(text: str) -> set[tuple[str, str]]:
        doubts = {(text[each.position], each.code_page) for each in ambiguities(text)}
        return {doubt for doubt in doubts if counts[doubt] < _CROPS_A_CHARACTER}

    def has_wanted(entry: Entry) -> bool:
        return any(map(wanted, [entry.label] if isinstance(entry.label, str) else (word.text for word in entry.label)))

    crops = []
    for row in labels.read(only=has_wanted):
        for crop in () if isinstance(row, LabelError) else crops_in(*row):
            if doubts := wanted(crop.text):
                counts.update(doubts)
                crops.append(crop)
    return crops


def _characters_shown(crop: LabelledCrop, read: Callable[[LabelledCrop], str]) -> dict[int, str] | None:
    """By position in the label, the characters read there that match it, accents and case aside."""
    with suppress(ImageError):
        text = read(crop)
        blocks = Levenshtein.opcodes(*(list(map(_bare, each)) for each in (crop.text, text))).as_matching_blocks()
        return {block.a + n: text[block.b + n].lower() for block in blocks for n in range(block.size)}
    return None


def _bare(character: str) -> str:
    return unicodedata.normalize("NFKD", plain_punctuation(character).lower().translate(_BARE))[0]
