"""What cameras do to text, with the papers' augmentations: rotation, perspective, motion blur, noise."""

import math

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels


def degrade(image: Pixels, rng: Rng, detail: float, strength: float = 1.0) -> Pixels:
    """Blur, shrink, add noise and compress, but never past legibility.

    `detail` is the size of a letter in pixels. All the ways of losing sharpness draw on one
    allowance in proportion to it, so that they can't add up to a smear.
    """
    height, width = image.shape[:2]
    if rng.chance(0.75 * strength):
        allowance = detail * rng.uniform(0.02, 0.125)  # as a Gaussian's sigma
        if rng.chance(0.25):
            image = _motion_blur(image, rng, allowance * rng.uniform(2.0, 3.6))
            allowance *= 0.65
        scale = min(1.0, 0.4 / (allowance * rng.uniform(0.25, 0.75)))
        scale = min(1.0, max(scale, 8 / detail))
        image = cv2.GaussianBlur(image, (0, 0), allowance * 0.8 + 0.01)
        size = max(4, round(width * scale)), max(4, round(height * scale))
        image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
        detail *= scale
    if rng.chance(0.12):
        sharpness = rng.uniform(0.5, 1.5)
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2))
        image = cv2.addWeighted(image, 1 + sharpness, soft, -sharpness, 0)
    if rng.chance(0.7 * strength):
        contrast = float(cv2.meanStdDev(image)[1].mean())
        noise = rng.noise(*image.shape[:2])
        if rng.chance(0.6) or image.ndim == 2:
            noise = cv2.blur(noise[..., 0], (2, 2)) * 1.5
            noise = noise if image.ndim == 2 else cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB)
        image = image + noise * (contrast * min(detail / 50, 0.3) * rng.random() ** 2)
    image = image.clip(0, 255).astype(np.uint8)
    return jpeg(image, rng.randint(60 if detail < 14 else 25, 92)) if rng.chance(0.35 * strength) else image


def jpeg(image: Pixels, quality: int) -> Pixels:
    _, content = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_UNCHANGED))


def _motion_blur(image: Pixels, rng: Rng, length: float) -> Pixels:
    reach = math.ceil(length / 2)
    angle = rng.gauss(0, 0.3) if rng.chance(0.5) else rng.uniform(0, math.pi)
    dx, dy = round(length / 2 * math.cos(angle)), round(length / 2 * math.sin(angle))
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(kernel, (reach - dx, reach - dy), (reach + dx, reach + dy), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def recolour(image: Pixels, rng: Rng, negative: float = 0.35) -> Pixels:
    if rng.chance(0.15):
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    elif rng.chance(0.7):
        image = np.ascontiguousarray(image[..., rng.sample(range(3), 3)])
    if rng.chance(0.5):
        curve = 255 * np.linspace(0, 1, 256) ** rng.log_uniform(0.6, 1.6)
        image = cv2.LUT(image, curve.round().astype(np.uint8))
    return 255 - image if rng.chance(negative) else image


def augment(image: Pixels, length: int, rng: Rng) -> Pixels:
    """Show a real crop of `length` characters anew, so that it can't be learnt by heart."""
    image = _warp(image, rng)
    return reshoot(image, rng, min(0.55 * len(image), 1.2 * image.shape[1] / max(length, 1)))


def reshoot(image: Pixels, rng: Rng, detail: float) -> Pixels:
    """In other colours and light, by another camera. `detail` is the size of a letter in pixels."""
    image = recolour(image, rng)
    height, width = image.shape[:2]
    lit = image.astype(np.float32)
    if rng.chance(0.3):
        lit += cv2.resize(rng.noise(2, 3), (width, height)) * float(cv2.meanStdDev(image)[1].mean() * 0.4)
    return degrade(lit, rng, detail, strength=0.5)


def disguise(image: Pixels, rng: Rng) -> Pixels:
    """Change the letters' shapes and surface a little, for crops that a long run shows dozens of times."""
    height, width = image.shape[:2]
    if rng.chance(0.4):
        short = min(height, width)
        knots = rng.noise(min(2 + 2 * height // short, 40), min(2 + 3 * width // short, 40))[..., :2].clip(-2, 2)
        ripple = cv2.resize(knots * (short * rng.uniform(0.01, 0.03)), (width, height), interpolation=cv2.INTER_CUBIC)
        places = ripple + np.indices((width, height), np.float32).T
        image = cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if height >= 28 and rng.chance(0.2):
        image = rng.choice([cv2.dilate, cv2.erode])(image, np.ones((2, 2), np.uint8))
    if rng.chance(0.2):  # as of a reflection in a window
        share = rng.uniform(0.05, 0.25)
        ghost = cv2.blur(np.roll(image[::-1], rng.randrange(width), 1), (3, 3))
        image = cv2.addWeighted(image, 1 - share, ghost, share, 0)
    return image


def _warp(image: Pixels, rng: Rng) -> Pixels:
    """Stretch, shear, turn and tilt a crop. Its corners stay in view, give or take a sliver."""
    height, width = image.shape[:2]
    short = min(height, width)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    turn = rng.gauss(0, 0.4 if rng.chance(0.25) else 0.08) * short / max(width, 1.5 * short)
    cos, sin = math.cos(turn), math.sin(turn)
    linear = np.array([[cos, -sin], [sin, cos]]) @ [[rng.log_uniform(0.75, 1.3), rng.gauss(0, 0.1)], [0, 1]]
    moved = corners @ linear.T + rng.noise(4, 1)[:, 0, :2].clip(-2, 2) * 0.035 * short
    most = 0.2 if rng.chance(0.3) else 0.04
    left, top, right, bottom = (rng.uniform(-0.05, most) * short for _ in range(4))
    moved += np.array([left, top]) - moved.min(0)
    size = max(2, round(moved[:, 0].max() + right)), max(2, round(moved[:, 1].max() + bottom))
    matrix = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    if rng.chance(0.6):
        return cv2.warpPerspective(image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    fill = np.median(np.concatenate([image[0], image[-1]]), 0).tolist()
    return cv2.warpPerspective(image, matrix, size, borderValue=fill)
