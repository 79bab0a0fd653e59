"""Bend flat lettering, look at it from an angle, and box it as an annotator would."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from wildread.data.rng import Rng
from wildread.imaging.prepare import Pixels
from wildread.imaging.rectify import FIDUCIAL_PAIRS, Fiducials, box_fiducials
from wildread.synth.faces import CAP_HEIGHT
from wildread.synth.lettering import Lettering


@dataclass(frozen=True)
class Pose:
    arc: float = 0
    """The angle in radians that the baseline sweeps; positive bends its ends down."""
    turn: float = 0
    rise: float = 0
    """Vertical shear, as of a shop front seen from the side."""
    slant: float = 0
    stretch: float = 1
    recede: float = 0
    """Perspective: how much smaller the right end is than the left."""
    margin: float = 0.15
    """The most that the box stands off on each side, in capital heights."""
    clipped: float = 0
    """How far it cuts into the letters on one side."""


class Shot(NamedTuple):
    mask: Pixels
    """Ink from 0 to 1."""
    detail: float
    """The size of a letter in pixels, by its tighter direction."""
    band: Fiducials | None = None
    beyond: Pixels | None = None
    """From 0 to 1: where the panel has ended."""


def shoot(lettering: Lettering, pose: Pose, rng: Rng) -> Shot:
    left, top, right, bottom = lettering.box
    length, centre = right - left, ((left + right) / 2, (top + bottom) / 2)
    radius = math.copysign(max(length / abs(pose.arc), 1.5 * CAP_HEIGHT), pose.arc) if pose.arc else 0
    cos, sin = math.cos(pose.turn), math.sin(pose.turn)
    tilt = [
        [pose.stretch, -pose.slant, 0],
        [pose.rise * pose.stretch, 1, 0],
        [pose.recede / (length + 60), 0, 1],
    ]
    view = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ tilt

    def see(flat: Pixels) -> Pixels:
        points = (flat.reshape(-1, 2) - centre).T
        if radius:
            reach, angle = radius - points[1], points[0] / radius
            points = np.array([reach * np.sin(angle), radius - reach * np.cos(angle)])
        points = view[:, :2] @ points + view[:, 2:]
        return np.asarray((points[:2] / np.maximum(points[2], 0.2)).T)

    seen = see(lettering.corners)
    margins = np.array([rng.uniform(-0.025, pose.margin) for _ in range(4)]) * CAP_HEIGHT
    if pose.clipped and length > 2 * CAP_HEIGHT:
        edge = rng.randrange(4)
        margins[edge] = -pose.clipped * CAP_HEIGHT * (1 if edge % 2 else 0.45)  # so that a thin first letter survives
    low, high = seen.min(0) - margins[:2] - 0.5, seen.max(0) + margins[2:] + 0.5

    # Draw a little larger than the network's input, and no larger.
    span = np.maximum(high - low, 4)
    aspect = span[0] / span[1]
    scale = (40 if aspect > 2.3 else 52 if aspect > 0.6 else 52 / max(aspect / 0.6, 0.15)) / span[1]
    size = max(4, round(span[0] * scale)), round(span[1] * scale)
    ink = lettering.ink if scale > 0.8 else cv2.GaussianBlur(lettering.ink, (0, 0), 0.4 / scale)
    back = np.linalg.inv(view) @ [[1 / scale, 0, low[0]], [0, 1 / scale, low[1]], [0, 0, 1]]
    if radius:
        u, v = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
        x, y, depth = (a * u + (b * v + c) for a, b, c in back.tolist())
        side = math.copysign(1, radius)
        x, y = side * x / depth, side * (radius - y / depth)
        across, down = radius * np.arctan2(x, y) + centre[0], radius - side * cv2.magnitude(x, y) + centre[1]
        mask = cv2.remap(ink, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    else:
        back = np.array([[1, 0, centre[0]], [0, 1, centre[1]], [0, 0, 1]]) @ back
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        mask = cv2.warpPerspective(ink, back, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    detail = scale * min(CAP_HEIGHT, 1.3 * max(lettering.pitch, 14) * pose.stretch)
    standoff = 0.08 * (lettering.text_box[3] - lettering.text_box[1])  # as people outline words
    band = (see(box_fiducials(*np.add(lettering.text_box, np.repeat([-standoff, standoff], 2)))) - low) / span
    beyond = None
    if lettering.panel:
        outline = ((see(box_fiducials(*lettering.panel, 16)) - low) * scale * 16).astype(np.int32)
        outside = np.full(mask.shape, 255, np.uint8)
        cv2.fillPoly(outside, [np.vstack([outline[::2], outline[::-2]])], 0, cv2.LINE_AA, 4)
        beyond = outside * np.float32(1 / 255)
    return Shot(mask * np.float32(1 / 255), detail, band.reshape(FIDUCIAL_PAIRS, 2, 2), beyond)


def scene_pose(rng: Rng, length: int) -> Pose:
    """How a word of `length` characters lies in a photo."""
    kind, room = rng.random(), min(1, 7 / length)
    arc = turn = rise = 0.0
    if kind < 0.15 and length > 2:
        arc = rng.choice([1, 1, -1]) * rng.uniform(0.3, min(math.pi, 0.36 * length)) * room ** rng.choice([0, 0.5, 0.5])
        turn = rng.gauss(0, 0.25) * room
    elif kind < 0.25:
        turn = min(max(rng.gauss(0, 0.35), -0.8), 0.8) * room
    elif kind < 0.45:
        rise = min(max(rng.gauss(0, 0.3), -0.85), 0.85) * min(1.3 * room, 1)
    return Pose(
        arc=arc,
        turn=turn + rng.gauss(0, 0.025) * room,
        rise=rise,
        slant=rng.gauss(0, 0.2 if rng.chance(0.25) else 0.04),
        stretch=rng.log_uniform(0.38 if rise else 0.58, 1.3),
        recede=rng.uniform(-0.6, 0.6) if rng.chance(0.3) else 0,
        margin=rng.choices([0.1, 0.25, 0.55], [3, 4, 3])[0],
        clipped=rng.uniform(0.04, 0.16) if rng.chance(0.12) else 0,
    )


def flat_pose(rng: Rng, length: int) -> Pose:
    """How print lies when it is scanned, or photographed with care."""
    return Pose(
        turn=rng.gauss(0, 0.08) / max(length, 4) * rng.chance(0.6),
        stretch=rng.log_uniform(0.55, 1.15) if rng.chance(0.6) else 1,
        margin=rng.choices([0.15, 0.4, 0.9], [4, 4, 2])[0],
    )
