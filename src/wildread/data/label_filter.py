"""Whether a network can learn from a labelled crop. Training and `data check` both ask here."""

from enum import StrEnum

from wildread.imaging.lines import FRAME_WIDTH, line_width
from wildread.imaging.prepare import Pixels, choose_bucket
from wildread.modelzoo.configs import LineConfig, RecogniserConfig, frames_needed
from wildread.text.alphabet import Alphabet


class RejectReason(StrEnum):
    ROW = "the row is faulty"
    IMAGE = "the image can't be read"
    CHARACTERS = "the label has characters outside the alphabet"
    UPRIGHT = "the text runs up or down, and no label says which"
    LENGTH = "the label is too long for the input"


class LabelFilter:
    def __init__(self, config: RecogniserConfig | LineConfig) -> None:
        self.config, self.alphabet = config, Alphabet(config.characters)

    def reject_reason(self, label: str, image: Pixels) -> RejectReason | None:
        text = self.alphabet.spell(label)
        if self.alphabet.missing(text):
            return RejectReason.CHARACTERS
        if len(text) > 2 and image.shape[1] < 0.45 * image.shape[0]:
            return RejectReason.UPRIGHT
        if isinstance(self.config, LineConfig):
            return None if frames_needed(text) <= line_width(*image.shape[:2]) // FRAME_WIDTH else RejectReason.LENGTH
        return None if self.config.fits(text, choose_bucket(image, self.config.buckets)) else RejectReason.LENGTH
