"""Accuracy as crops get worse, in five ways and by four steps."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from wildread.data.labels import LabelledCrop
from wildread.errors import ImageError
from wildread.evaluation.protocols import Protocol
from wildread.imaging.prepare import Pixels

MOST_CROPS = 300
"""From each set, as every one is read 21 times."""
_SHORT_SIDE = 64
"""Larger crops are shrunk first, or the reader's own shrinking would undo noise and JPEG."""


def _blur(image: Image.Image, percent: int, rng: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(percent / 100 * min(image.size)))


def _noise(image: Image.Image, sigma: int, rng: np.random.Generator) -> Image.Image:
    pixels = np.asarray(image)
    return Image.fromarray((pixels + rng.normal(0.5, sigma, pixels.shape)).clip(0, 255).astype(np.uint8))


def _jpeg(image: Image.Image, quality: int, rng: np.random.Generator) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def _perspective(image: Image.Image, percent: int, rng: np.random.Generator) -> Image.Image:
    """One end recedes, and so is lower and narrower. All the text stays in view."""
    (width, height), lost, above = image.size, percent / 100 * image.height, rng.random()
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved, (top, bottom) = corners.copy(), (1, 2) if rng.random() < 0.5 else (0, 3)
    moved[top, 1], moved[bottom, 1] = lost * above, height - lost * (1 - above)
    # The homography from the result back to the image, whose rows go on as far as the corners can show.
    padded = Image.fromarray(np.pad(np.asarray(image), ((2 * height,) * 2, (1, 1), (0, 0)), "edge"))
    rows = [
        row
        for (x, y), (u, v) in zip(
            (moved + 0.5).tolist(), (corners + np.array([1, 2 * height]) + 0.5).tolist(), strict=True
        )
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y, u], [0, 0, 0, x, y, 1, -v * x, -v * y, v])
    ]
    matrix = np.linalg.solve(np.array(rows)[:, :8], np.array(rows)[:, 8])
    return padded.transform(image.size, Image.Transform.PERSPECTIVE, matrix.tolist(), Image.Resampling.BILINEAR)


def _occlusion(image: Image.Image, percent: int, rng: np.random.Generator) -> Image.Image:
    """A band of one colour along the text, which hides a part of every letter and the whole of none."""
    pixels = np.array(image)
    across = pixels if image.width >= image.height else pixels.swapaxes(0, 1)
    thickness = max(round(percent / 100 * len(across)), 1)
    start = round(rng.random() * (len(across) - thickness))
    across[start : start + thickness] = rng.integers(256, size=3)
    return Image.fromarray(pixels)


class Corruption(NamedTuple):
    apply: Callable[[Image.Image, int, np.random.Generator], Image.Image]
    levels: tuple[int, ...]
    unit: str


CORRUPTIONS = {
    "blur": Corruption(_blur, (2, 4, 6, 9), "sigma, % of height"),
    "noise": Corruption(_noise, (10, 20, 40, 70), "sigma, of 255"),
    "jpeg": Corruption(_jpeg, (40, 20, 10, 4), "quality"),
    "perspective": Corruption(_perspective, (15, 30, 45, 60), "% of height lost at one end"),
    "occlusion": Corruption(_occlusion, (5, 10, 20, 30), "% hidden"),
}


def corrupt(pixels: Pixels, kind: str, level: int, seed: int) -> Pixels:
    """With one seed, the levels of a kind differ only in strength."""
    return np.asarray(CORRUPTIONS[kind].apply(Image.fromarray(pixels), level, np.random.default_rng(seed)))


def shrunk(pixels: Pixels) -> Pixels:
    image = Image.fromarray(pixels)
    scale = min(_SHORT_SIDE / min(image.size), 30_000 / max(image.size), 1)
    return np.asarray(image.resize([max(round(side * scale), 1) for side in image.size], Image.Resampling.HAMMING))


@dataclass
class Robustness:
    count: int
    clean: float
    accuracy: dict[str, list[float]]
    """For each kind, at each of its levels."""
    example: Pixels | None

    def to_dict(self) -> dict[str, Any]:
        kinds = {
            kind: {"unit": CORRUPTIONS[kind].unit, "levels": CORRUPTIONS[kind].levels, "accuracy": accuracy}
            for kind, accuracy in self.accuracy.items()
        }
        return {"count": self.count, "clean": self.clean, **kinds}


class Trial(NamedTuple):
    pixels: Pixels | None
    right: list[bool]
    """Clean, then at each level of each kind."""


def try_crop(read: Callable[[Pixels], str], protocol: Protocol, seed: int, crop: LabelledCrop) -> Trial:
    steps = [(kind, level) for kind, corruption in CORRUPTIONS.items() for level in corruption.levels]
    try:
        pixels = shrunk(crop.load())
        texts = [read(pixels), *(read(corrupt(pixels, *step, seed)) for step in steps)]
    except ImageError:  # which the plain score has reported
        return Trial(None, [False] * (1 + len(steps)))
    return Trial(pixels, [protocol.normalise(text) == protocol.normalise(crop.text) for text in texts])


def robustness(trials: Sequence[Trial]) -> Robustness:
    shares = iter((100 * np.mean([trial.right for trial in trials], 0)).tolist())
    clean = next(shares)
    accuracy = {kind: [next(shares) for _ in corruption.levels] for kind, corruption in CORRUPTIONS.items()}
    example = next((trial.pixels for trial in trials if trial.right[0]), trials[0].pixels)
    return Robustness(len(trials), clean, accuracy, example)
