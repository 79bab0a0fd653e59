"""The one source of chance for drawing and augmenting."""

import random
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from wildread.imaging.prepare import Pixels


@cache
def _noise_field() -> Pixels:
    return np.random.default_rng(0).standard_normal((256, 1024, 3), dtype=np.float32)


class Rng(random.Random):
    """Python's generator, which is many times quicker than numpy's for single numbers."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def sign(self) -> int:
        return 1 if self.random() < 0.5 else -1

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.random())

    def mixed[Item](self, items: Iterable[Item], most: int) -> Iterator[Item]:
        """An endless stream, shuffled through a pool that grows to `most`."""
        pool: list[Item] = []
        for number, item in enumerate(items):
            pool.append(item)
            if len(pool) > min(number // 2, most):
                yield pool.pop(self.randrange(len(pool)))

    def noise(self, height: int, width: int) -> Pixels:
        """Unit Gaussian noise in three channels, cut from a fixed field. Don't write to it."""
        field = _noise_field()
        if height >= field.shape[0] or width >= field.shape[1]:
            return np.random.default_rng(self.getrandbits(32)).standard_normal((height, width, 3), np.float32)
        top, left = self.randrange(field.shape[0] - height), self.randrange(field.shape[1] - width)
        return field[top : top + height, left : left + width]
