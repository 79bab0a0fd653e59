"""Words' outlines, from the numbers that label files give."""

from typing import Any

import numpy as np

from wildread.errors import LabelError
from wildread.results import Polygon


def outline(numbers: Any, sized: bool = False, degrees: Any = 0) -> Polygon:
    """From points, from a flat list of x and y, or from two opposite corners.

    If `sized`, the numbers are left, top, width and height. `degrees` turn the shape clockwise about its middle.
    """
    try:
        points, angle = np.array(numbers, float), np.radians(float(degrees))
        if points.shape[1:] not in ((), (2,)) or points.size < 4 or not (abs(points) < 1e7).all():
            raise ValueError(numbers)
        points = points.reshape(2 if sized else -1, 2)
    except ValueError, TypeError:
        raise LabelError("the outline is not a list of x and y") from None
    if points.max() <= 1.1 and (points % 1).any():
        raise LabelError("the outline is in fractions of the photo; give it in pixels")
    if len(points) == 2:
        (left, top), (right, bottom) = np.sort(points.cumsum(0) if sized else points, 0)
        points = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    if abs(angle) > 0:
        middle, cos, sin = points.mean(0), np.cos(angle), np.sin(angle)
        points = ((points - middle) @ [(cos, sin), (-sin, cos)] + middle).round(2)
    return [(x, y) for x, y in points.tolist()]


def upright(polygon: Polygon) -> Polygon:
    """A shape that was drawn from any corner, either way round, made clockwise from the top left of level text."""
    points, half = np.array(polygon), len(polygon) // 2
    following = np.roll(points, -1, 0)
    if (points[:, 0] * following[:, 1] - points[:, 1] * following[:, 0]).sum() < 0:
        points = points[::-1]
    if not 2 <= half == len(points) / 2 <= 50:
        return polygon

    def merit(points: Any) -> tuple[float, float]:
        """Past four corners, the right start pairs the top's points with the nearest of the bottom's."""
        top, bottom = points[:half], points[: half - 1 : -1]
        way = top[-1] + bottom[-1] - top[0] - bottom[0]
        return -round(np.hypot(*(top - bottom).T).sum(), 3) * (half > 2), way[0] / (np.hypot(*way) + 1e-9)

    return [(x, y) for x, y in max((np.roll(points, n, 0) for n in range(len(points))), key=merit).tolist()]
