"""Tiny videos for tests."""

from fractions import Fraction

import av
import numpy as np
from helpers import font
from PIL import Image, ImageDraw

SIZE = 320, 128


def frame(*placed, size=SIZE, face="DejaVuSans-Bold", height=28):
    """Each of `placed` is a text, and the x and y of its top left."""
    image = Image.new("RGB", size, (225, 220, 205))
    for text, x, y in placed:
        ImageDraw.Draw(image).text((x, y), text, (20, 20, 30), font(face, height))
    return np.asarray(image)


def noisy(frames, sigma=8, seed=0):
    rng = np.random.default_rng(seed)
    return [(each + rng.normal(0, sigma, each.shape)).clip(0, 255).astype(np.uint8) for each in frames]


def film(path, frames, times=None, codec="libx264", form=None, options=None, prepare=lambda stream: None):
    """At 10 frames a second, or at `times` in milliseconds."""
    with av.open(str(path), "w", form, options or {}) as container:
        stream = container.add_stream(codec, 25 if times else 10)
        context = stream.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.bit_rate, context.thread_count = 1_000_000, 1
        if times:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        prepare(stream)
        for number, pixels in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            picture.pts = times[number] if times else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path
