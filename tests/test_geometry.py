import random

import numpy as np
import pytest
from helpers import draw

from wildread.imaging.crop import Crop


@pytest.mark.parametrize("seed", range(40))
def test_every_pixel_knows_where_it_came_from(seed):
    rng = random.Random(seed)
    y, x = np.mgrid[: rng.randint(20, 90), : rng.randint(20, 90)]
    patch = Crop.whole(np.dstack([x, y, x]).astype(np.uint8))
    for _ in range(4):
        patch = patch.turned(rng.randrange(4))
        left, top = rng.randint(-2, 2), rng.randint(-2, 2)
        patch = patch.cut(left, top, patch.width + rng.randint(-2, 2), patch.height + rng.randint(-2, 2))
    row, column = rng.randrange(patch.height), rng.randrange(patch.width)
    place = patch.place((column + 0.5) / patch.width, (row + 0.5) / patch.height)
    assert place == pytest.approx(patch.pixels[row, column, :2] + 0.5, abs=0.06)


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
