"""Cut a video into short clips, measure the camera's motion, and choose each clip's frame to read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from wildread.imaging.prepare import Pixels
from wildread.imaging.region import Points
from wildread.sources.video import Frame

CLIP_SECONDS = 0.2
_LEAST_PAIR_SECONDS = 0.045
"""A frame is passed over if it ends this soon after the last began, as at 50 or more a second."""
_THUMBNAIL_SIDE, _STILL_REDUCTION = 320, 4
_STILL_LEVELS = 6
"""A frame is the same as another if no block of it differs by more grey levels."""


class GreyFrame(NamedTuple):
    start: float
    end: float
    image: Image.Image
    motion: Points
    """How far the picture as a whole has moved since the frame before."""
    still: bool
    """Whether it shows just what the frame before did."""


class Clip(NamedTuple):
    frames: list[GreyFrame]
    key: int
    """The sharpest."""
    pixels: Pixels | None
    """The keyframe in colour, unless it shows just what the last one did."""


class _Measured(NamedTuple):
    frame: GreyFrame
    sharpness: float
    scene: int
    """It goes up whenever the picture changes."""
    pixels: Callable[[], Pixels]


def clips(frames: Iterable[Frame]) -> Iterator[Clip]:
    held: list[_Measured] = []
    scene_read = None

    def clip() -> Clip:
        nonlocal scene_read
        key = max(range(len(held)), key=lambda n: held[n].sharpness)
        pixels, scene_read = None if held[key].scene == scene_read else held[key].pixels(), held[key].scene
        whole = Clip([each.frame for each in held], key, pixels)
        held.clear()
        return whole

    for each in _measured(frames):
        if held and each.frame.end - each.frame.start > 0.75 * CLIP_SECONDS:  # it stays long enough to be read
            yield clip()
        held.append(each)
        if each.frame.end - held[0].frame.start > 0.95 * CLIP_SECONDS:
            yield clip()
    if held:
        yield clip()


def _measured(frames: Iterable[Frame]) -> Iterator[_Measured]:
    due, scene, sharpness = 0.0, 0, 0.0
    reference = spectrum = np.zeros((0, 0), np.float32)
    for frame in frames:
        if frame.end < due:
            continue
        due, image, motion = frame.start + _LEAST_PAIR_SECONDS, frame.grey(), np.zeros(2)
        reduced = image.reduce(_STILL_REDUCTION)
        blocks = np.asarray(reduced, np.float32)
        comparable = blocks.shape == reference.shape
        still = bool(comparable and np.abs(blocks - reference).max() <= _STILL_LEVELS)
        if not still:
            factor = max(round(max(reduced.size) / _THUMBNAIL_SIDE), 1)
            before, spectrum = spectrum, _spectrum(np.asarray(reduced.reduce(factor), np.float32))
            motion = _shift(before, spectrum) * _STILL_REDUCTION * factor if comparable else motion
            reference, scene, sharpness = blocks, scene + 1, _sharpness(blocks)
        yield _Measured(GreyFrame(frame.start, frame.end, image, motion, still), sharpness, scene, frame.pixels)


def _sharpness(grey: NDArray[np.float32]) -> float:
    """Blur along either axis lowers it."""
    across, down = (float(np.square(np.diff(grey, axis=axis)).sum()) for axis in (1, 0))
    return across * down


def _spectrum(grey: NDArray[np.float32]) -> NDArray[Any]:
    height, width = (max(side - side % 16, 2) for side in grey.shape)  # sizes that the FFT is quick at
    grey = np.resize(grey, (height, width)) if min(grey.shape) < 2 else grey[:height, :width]
    window = np.outer(np.hanning(height), np.hanning(width)).astype(np.float32)
    return np.fft.rfft2((grey - grey.mean()) * window)


def _shift(before: NDArray[Any], after: NDArray[Any]) -> Points:
    """Phase correlation, only half whitened, so that noise doesn't decide."""
    cross = after * before.conj()
    surface = np.fft.irfft2(cross / (np.sqrt(np.abs(cross)) + 1e-6))
    size = np.array(surface.shape)
    return ((np.array(np.unravel_index(surface.argmax(), surface.shape)) + size // 2) % size - size // 2)[::-1] * 1.0
