"""Connected components, by joining the runs of each row to those of the next."""

from collections.abc import Iterator

import numpy as np

from wildread.imaging.prepare import Pixels


def components(mask: Pixels) -> Iterator[tuple[Pixels, Pixels]]:
    """The rows and columns of each 4-connected component's cells. Both the components and their cells go row by row."""
    stride = mask.shape[1] + 1  # with a blank column, so that no run goes on to the next row
    flat = np.zeros(len(mask) * stride + 1, bool)
    flat[1:].reshape(-1, stride)[:, :-1] = mask
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    first, last = stops.searchsorted(starts + stride, "right"), starts.searchsorted(stops + stride)
    upper, lower = np.arange(len(starts)).repeat(last - first), _ranges(first, last)

    roots = np.arange(len(starts))
    while (apart := roots[upper] != roots[lower]).any():
        one, other = roots[upper[apart]], roots[lower[apart]]
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while (roots != (jumped := roots[roots])).any():
            roots = jumped

    order = roots.argsort(kind="stable")
    for runs in np.split(order, np.flatnonzero(np.diff(roots[order])) + 1) if len(order) else []:
        yield np.divmod(_ranges(starts[runs], stops[runs]), stride)


def _ranges(starts: Pixels, stops: Pixels) -> Pixels:
    """The numbers of each range, one range after another."""
    lengths = stops - starts
    return np.asarray(np.arange(lengths.sum()) + (stops - lengths.cumsum()).repeat(lengths))
