"""Set some crops aside to measure on."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from wildread.data.rng import Rng

_SHARE, _FEWEST, MOST_HELD_OUT = 0.15, 3, 400
_COMMON = 4
"""A character in this many crops is one that the user wants learnt."""


class Split(NamedTuple):
    held_out: set[int]
    labels_apart: bool
    """False where there are too few different labels, and only equal images could be kept on one side."""


def hold_out(
    labels: Sequence[str], images: Sequence[Hashable], new_characters: str, most: int = MOST_HELD_OUT
) -> Split:
    """Equal labels stay on one side, as they are often shots of one object."""
    wanted = min(max(round(_SHARE * len(labels)), _FEWEST), most)
    by_label = _pick(labels, ["".join(label.casefold().split()) for label in labels], wanted, new_characters)
    if 2 * len(by_label) >= wanted:
        return Split(by_label, True)
    return Split(_pick(labels, images, wanted, new_characters), False)


def _pick(labels: Sequence[str], keys: Sequence[Hashable], wanted: int, new_characters: str) -> set[int]:
    """Whole groups of equal keys, which leave training at least half of each common or new character."""
    by_key = defaultdict(list)
    for number, key in enumerate(keys):
        by_key[key].append(number)
    groups = list(by_key.values())
    Rng(0).shuffle(groups)
    groups.sort(key=lambda group: 4 * len(group) > wanted)  # one label shouldn't be most of the score

    totals = Counter(character for label in labels for character in set(label))
    spare = {c: count // 2 if count >= _COMMON or c in new_characters else count for c, count in totals.items()}
    picked: set[int] = set()
    for group in groups:
        needs = Counter(character for number in group for character in set(labels[number]))
        if len(picked) + len(group) <= wanted and all(spare[c] >= count for c, count in needs.items()):
            picked.update(group)
            spare.update({c: spare[c] - count for c, count in needs.items()})
    return picked
