"""Real lines for a word recogniser: a run of a line's words, cut out where the shipped line recogniser places them."""

import itertools
from functools import cache

from wildread.backends.opening import open_backend
from wildread.data.label_filter import LabelFilter, RejectReason
from wildread.data.rng import Rng
from wildread.imaging.crop import Crop
from wildread.imaging.lines import FRAME_WIDTH
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import LineConfig, frames_needed
from wildread.modelzoo.folder import SHIPPED, ModelFolder
from wildread.recognition.line_model import LineModel
from wildread.text.ctc import align

_CLEAR = 0.5


class PieceFilter(LabelFilter):
    """Lets a line of several words pass, however long."""

    def reject_reason(self, label: str, image: Pixels) -> RejectReason | None:
        reason = super().reject_reason(label, image)
        return None if reason is RejectReason.LENGTH and " " in label and image.shape[1] > 4 * len(image) else reason


@cache
def _aligner() -> LineModel:
    folder = ModelFolder(SHIPPED / "lines")
    return LineModel(open_backend(folder), folder.config(LineConfig, "lines"))


def piece_of(image: Pixels, text: str, max_aspect: float, rng: Rng) -> tuple[Pixels, str] | None:
    """It is cut only at spaces that the line recogniser sees too, with the characters on both sides."""
    model = _aligner()
    line, spelt = model.read(Crop.whole(image)), model.alphabet.spell(text)
    if len(spelt) != len(text) or model.alphabet.missing(spelt) or frames_needed(spelt) > len(line.frames):
        return None
    classes = model.alphabet.encode(spelt)
    (peaks,) = align(line.frames, [classes])
    clear, width = line.frames[peaks, classes] > _CLEAR, image.shape[1]
    gaps = [
        (n, round(line.along([FRAME_WIDTH * (peaks[n - 1] + peaks[n + 1]) / 2])[0] * width))
        for n, character in enumerate(text)
        if character == " " and clear[n - 1 : n + 2].all()
    ]
    pieces = [
        (image[:, left:right], text[start + 1 : stop])
        for (start, left), (stop, right) in itertools.combinations([(-1, 0), *gaps, (len(text), width)], 2)
        if 0.3 < (right - left) / len(image) <= max_aspect
    ]
    return rng.choices(pieces, [(1 + words.count(" ")) ** -2 for _, words in pieces])[0] if pieces else None
