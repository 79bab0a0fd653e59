"""Connected components, by joining the runs of each row to those of the next."""

import numpy as np

from wildread.imaging.neighbours import ranges
from wildread.imaging.prepare import Pixels


def components(mask: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """The rows and columns of the cells, one 4-connected component after another; and where each component starts."""
    stride = mask.shape[1] + 1  # with a blank column, so that no run goes on to the next row
    flat = np.zeros(len(mask) * stride + 1, bool)
    flat[1:].reshape(-1, stride)[:, :-1] = mask
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    first, last = stops.searchsorted(starts + stride, "right"), starts.searchsorted(stops + stride)
    upper, lower = np.arange(len(starts)).repeat(last - first), ranges(first, last)

    roots = np.arange(len(starts))
    while (apart := roots[upper] != roots[lower]).any():
        one, other = roots[upper[apart]], roots[lower[apart]]
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while (roots != (jumped := roots[roots])).any():
            roots = jumped

    order = roots.argsort(kind="stable")
    lengths, firsts = (stops - starts)[order], np.flatnonzero(np.diff(roots[order], prepend=-1))
    rows = (starts[order] // stride).repeat(lengths)
    return rows, ranges(starts[order], stops[order]) - rows * stride, (lengths.cumsum() - lengths)[firsts]
