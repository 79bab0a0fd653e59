"""Text-free patches of labelled photos: backgrounds to draw on, and examples of no text."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from wildread.data.photos import read_photos
from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels

PATCH_HEIGHT, PATCH_WIDTH = 56, 168


def text_free_patches(source: Path, per_photo: int = 4) -> Iterator[Pixels]:
    """Cut patches clear of every marked word, from a label file of photos or a folder of them."""
    rng = Rng(0)
    for labelled in read_photos(source):
        photo = labelled.load()
        words = np.zeros(photo.shape[:2], np.uint8)
        for word in labelled.words:
            cv2.fillPoly(words, [np.array(word.polygon, np.int32)], 1)
        for _ in range(per_photo):
            scale = rng.log_uniform(0.7, 2.5)
            height, width = round(PATCH_HEIGHT * scale), round(PATCH_WIDTH * scale)
            top, left = (
                rng.randint(0, max(len(photo) - height, 0)),
                rng.randint(0, max(photo.shape[1] - width, 0)),
            )
            window = np.s_[top : top + height, left : left + width]
            if not words[window].any():
                yield cv2.resize(photo[window], (PATCH_WIDTH, PATCH_HEIGHT), interpolation=cv2.INTER_AREA)
