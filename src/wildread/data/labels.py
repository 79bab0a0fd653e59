"""Labelled crops, from a label file of any format. Photos give their words, cut out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from wildread.data.crops import LabelledCrop, crops_in, cut
from wildread.data.encoding_check import check_encoding
from wildread.data.formats.folders import sets_at
from wildread.data.formats.label_set import LabelSet
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.errors import LabelError

__all__ = ["LabelOptions", "LabelSet", "LabelledCrop", "crops_of", "cut", "label_sets", "read_labels"]


def label_sets(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelSet]:
    """A label file, or each one in a folder and its subfolders."""
    for labels in sets_at(path, options):
        if labels.assumed_western:
            check_encoding(labels)
        yield labels


def read_labels(path: Path, options: LabelOptions = BY_CONTENT) -> Iterator[LabelledCrop]:
    """Every crop of a label file, or of a folder of them."""
    for labels in label_sets(path, options):
        yield from strictly(crops_of(labels))


def strictly[Item](rows: Iterable[Item | LabelError]) -> Iterator[Item]:
    """Stop at the first faulty row."""
    for row in rows:
        if isinstance(row, LabelError):
            raise row
        yield row


def crops_of(
    labels: LabelSet, rng: Random | None = None, surrounded: bool = False
) -> Iterator[LabelledCrop | LabelError]:
    """With `rng`, in a scattered order. Words marked illegible are no crops.

    If `surrounded`, each word of a photo also keeps what lies around it.
    """
    for row in labels.read(rng):
        if isinstance(row, LabelError):
            yield row
        else:
            yield from crops_in(*row, surrounded)
