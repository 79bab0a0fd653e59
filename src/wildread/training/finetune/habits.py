"""What a tuned model keeps of how its labels are written. None of it is a label's text."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence

from wildread.data.sample import Sample
from wildread.imaging.prepare import Orientation
from wildread.text.alphabet import Alphabet
from wildread.text.prior import format_of
from wildread.text.scripts import restore_scripts

_RIVAL_FORMATS, _MOST_BONUS, _MOST_FORMATS = 20, 4.0, 500
_NEARLY_ALL = 0.9


def usual_formats(labels: Iterable[str]) -> dict[str, float]:
    """A bonus in nats for each format that several different labels have.

    Formats that only one label has show how often a new one will come (Good-Turing). Free text has so many of those
    that no format gains much.
    """
    counts = Counter(format_of(label) for label in set(labels))
    unseen = (1 + sum(count == 1 for count in counts.values())) / _RIVAL_FORMATS
    return {
        shape: round(min(math.log1p(count / unseen), _MOST_BONUS), 2)
        for shape, count in counts.most_common(_MOST_FORMATS)
        if count > 1
    }


def spaces_rows(samples: Sequence[Sample], usually: bool) -> bool:
    """Whether a label of two rows has a space between them. Such a sample follows those of its rows."""
    spaced = [
        whole.text.endswith(f" {lower.text}")
        for lower, whole in itertools.pairwise(samples)
        if whole.orientation is Orientation.TWO_ROWS
    ]
    return 2 * sum(spaced) >= len(spaced) if spaced else usually


def show_their_script(labels: Sequence[str], alphabet: Alphabet) -> bool:
    """The line recogniser takes a text for Latin if all its letters could be, as on a Russian number plate."""
    same = sum(restore_scripts(alphabet.spell(label).split()) == label.split() for label in labels)
    return not alphabet.shares_classes or same >= _NEARLY_ALL * len(labels)
