"""Outlines as Shapely's shapes, and how they overlap."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildread.errors import needing_extra
from wildread.results import Polygon

with needing_extra("data", "Scoring photos"):
    import shapely

__all__ = ["LEAST_OVERLAP", "shapely", "shapes_of", "shared_areas"]

LEAST_OVERLAP = 0.5


def shapes_of(polygons: Iterable[Polygon]) -> NDArray[Any]:
    """An outline may cross itself, or enclose nothing."""
    shapes = [shapely.Polygon(polygon if len(polygon) > 2 else None) for polygon in polygons]
    return shapely.make_valid(np.array(shapes, object))


def shared_areas(rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.float64]:
    areas = np.zeros((len(rows), len(columns)))
    row, column = shapely.STRtree(columns).query(rows)
    areas[row, column] = shapely.area(shapely.intersection(rows[row], columns[column]))
    return areas
