import random

import numpy as np
import pytest
from helpers import draw

from wildread.imaging.crop import Crop


@pytest.mark.parametrize("seed", range(40))
def test_every_pixel_knows_where_it_came_from(seed):
    rng = random.Random(seed)
    y, x = np.mgrid[: rng.randint(20, 90), : rng.randint(20, 90)]
    crop = Crop.whole(np.dstack([x, y, x]).astype(np.uint8))
    for _ in range(4):
        crop = crop.turned(rng.randrange(4))
        left, top = rng.randint(-2, 2), rng.randint(-2, 2)
        crop = crop.cut(left, top, crop.width + rng.randint(-2, 2), crop.height + rng.randint(-2, 2))
    row, column = rng.randrange(crop.height), rng.randrange(crop.width)
    (place,) = crop.place([(column + 0.5) / crop.width, (row + 0.5) / crop.height])
    assert place == pytest.approx(crop.pixels[row, column, :2] + 0.5, abs=1e-9)


def test_a_plain_margin_is_trimmed_but_no_ink():
    pixels = np.asarray(draw("-0.5", margin=200))
    trimmed = Crop.whole(pixels).trimmed()
    assert trimmed.height < 45
    assert (trimmed.pixels < 240).sum() == (pixels < 240).sum()
    assert Crop.whole(np.full((30, 90, 3), 77, np.uint8)).trimmed() is None


def test_rows_are_split_in_the_gap():
    pixels = np.vstack([np.full((h, 100, 3), 255, np.uint8) for h in (34, 8, 22)])
    pixels[:34, ::4] = pixels[42:, ::4] = 0
    upper, lower = Crop.whole(pixels).rows()
    assert 34 <= upper.height <= 44
    assert 22 <= lower.height <= 32
