"""Statistics that scores, reports and fine-tuning share."""

import math
import random


def wilson_interval(right: int, count: int, z: float = 1.96) -> tuple[float, float]:
    """Wilson's bounds on a proportion, in percent. For a one-sided 95% bound, `z` is 1.645."""
    middle, spread = right + z * z / 2, z * math.sqrt(right * (count - right) / count + z * z / 4)
    return 100 * (middle - spread) / (count + z * z), 100 * (middle + spread) / (count + z * z)


class Reservoir[Item]:
    """A uniform sample of a stream, and the same one each time."""

    def __init__(self, size: int) -> None:
        self.items: list[Item] = []
        self._size, self._count, self._rng = size, 0, random.Random(0)

    def add(self, item: Item) -> None:
        self._count += 1
        if self._count <= self._size:
            self.items.append(item)
        elif (place := self._rng.randrange(self._count)) < self._size:
            self.items[place] = item
