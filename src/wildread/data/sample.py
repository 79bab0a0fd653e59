"""One training example, drawn or real."""

from typing import NamedTuple

from wildread.imaging.prepare import Orientation, Pixels
from wildread.imaging.rectify import Fiducials


class Sample(NamedTuple):
    image: Pixels
    text: str
    orientation: Orientation | None = None
    """How the text lies, where that is known and unambiguous."""
    punctuated: bool = True
    """False where the label may leave out spaces and punctuation that the image shows."""
    band: Fiducials | None = None
    """Where one upright row of text runs, if that is known."""
    accented: bool = True
    """False where the label may leave out accents that the image shows."""
    spaced: bool = True
    """False where the label has no spaces, though the image may."""
