"""Parts of an image that remember where they came from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageChops

from wildread.imaging.prepare import Pixels, resized
from wildread.imaging.region import Points, TextRegion, box_corners

_FLAT = 6
"""Grey levels within which a background counts as one colour."""


def place_through(regions: list[TextRegion], shares: ArrayLike) -> Points:
    """As `Crop.place`, from a crop's `regions` alone."""
    points = regions[0].place(shares)
    return place_through(regions[1:], points.clip(0, 1)) if regions[1:] else points


@dataclass(frozen=True)
class Crop:
    """Pixels, and the region that they show."""

    pixels: Pixels
    region: TextRegion
    """In the pixels of the user's image, or else in shares of `source`."""
    source: Crop | None = None
    """What a rectified crop was cut from. Such a crop is for reading, not to be cut or turned again."""

    @classmethod
    def whole(cls, pixels: Pixels) -> Crop:
        return cls(pixels, TextRegion.of_corners(box_corners(0, 0, pixels.shape[1], pixels.shape[0])))

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def place(self, shares: ArrayLike) -> Points:
        """Where points, given as shares of the width and height, lie in the user's image."""
        return place_through(self.regions, shares)

    @property
    def regions(self) -> list[TextRegion]:
        """Its own, and then those of its sources."""
        return [self.region, *(self.source.regions if self.source else [])]

    def cut(self, left: int, top: int, right: int, bottom: int) -> Crop:
        left, top, right, bottom = max(left, 0), max(top, 0), min(right, self.width), min(bottom, self.height)
        corners = self.place(box_corners(left, top, right, bottom) / (self.width, self.height))
        return Crop(self.pixels[top:bottom, left:right], TextRegion.of_corners(corners))

    def turned(self, rotation: int) -> Crop:
        """Turned counter-clockwise."""
        return Crop(np.rot90(self.pixels, rotation), self.region.turned(rotation))

    def shrunk(self, short_side: int) -> Crop:
        if (scale := short_side / min(self.height, self.width)) >= 0.5:
            return self
        size = round(self.width * scale), round(self.height * scale)
        return Crop(resized(self.pixels, *size), self.region)

    def trimmed(self) -> Crop | None:
        """Without the excess of a margin that is all one colour. None if the whole crop is."""
        pixels = self.pixels
        corners = pixels[:: max(self.height - 1, 1), :: max(self.width - 1, 1)].reshape(-1, 3).tolist()
        if any(max(channel) - min(channel) > _FLAT for channel in zip(*corners, strict=True)):
            return self
        image = Image.fromarray(pixels)
        difference = ImageChops.difference(image, Image.new("RGB", image.size, tuple(corners[0])))
        if not (box := ImageChops.add(difference, difference, 2, -_FLAT).getbbox()):  # less _FLAT, and clipped
            faint = pixels[:: self.height // 64 + 1, :: self.width // 64 + 1].std((0, 1)).max() > 1
            return self if faint else None
        left, top, width, height = box[0], box[1], box[2] - box[0], box[3] - box[1]
        margin = round(0.2 * min(height, 4 * width)) + 1
        slack = max(left, top, self.width - left - width, self.height - top - height)
        if slack < 2 * margin:
            return self
        return self.cut(left - margin, top - margin, left + width + margin, top + height + margin)

    def border_colour(self) -> Pixels:
        border = np.concatenate([self.pixels[0], self.pixels[-1], self.pixels[:, 0], self.pixels[:, -1]])
        return np.asarray(np.partition(border, len(border) // 2, axis=0)[len(border) // 2])

    def rows(self) -> tuple[Crop, Crop]:
        """Split two rows of text where there are fewest upright strokes."""
        strokes = np.abs(np.diff(self.pixels.mean(2), axis=1)).mean(1)
        strokes = np.convolve(strokes, np.hanning(2 * (self.height // 20) + 3), "same")
        first, last = round(0.3 * self.height), round(0.7 * self.height)
        split, overlap = first + int(strokes[first : last + 1].argmin()), round(0.04 * self.height) + 1
        return self.cut(0, 0, self.width, split + overlap), self.cut(0, split - overlap, self.width, self.height)
