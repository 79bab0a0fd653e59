"""A video file, or a caller's images, as frames with their times."""

import math
import os
import struct
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from wildread.errors import ImageError, NotAnImageError, WildreadError, needing_extra
from wildread.imaging.formats import video_format
from wildread.imaging.load import FileLike, ImageLike, file_format, image_errors, name_of, open_file
from wildread.imaging.prepare import Pixels
from wildread.sources.document import load_page

type VideoLike = FileLike | Iterable[ImageLike]

VIDEO_SUFFIXES = frozenset([".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".flv"])
MAX_FRAME_PIXELS = 8192 * 4608
_STATES_ITS_LENGTH = ("mov", "matroska", "avi")
_SLACK_SECONDS, _LONGEST_STEP_SECONDS = 0.5, 10


class Frame(NamedTuple):
    """As a player shows it, from `start` to `end` in seconds."""

    start: float
    end: float
    grey: Callable[[], Image.Image]
    pixels: Callable[[], Pixels]
    """Both convert on demand, as most frames are never needed in colour."""


def is_video(source: Any) -> bool:
    """By its content. A path must be a plain file, as a pipe can be read only once."""
    if not (isinstance(source, bytes) or (isinstance(source, str | os.PathLike) and os.path.isfile(source))):  # noqa: PTH113
        return False
    try:
        with open_file(source) as file:
            return video_format(file) is not None
    except OSError:
        return False


def frames_of(video: VideoLike, fps: float | None = None, name: str | None = None) -> Generator[Frame]:
    """Mistaken arguments are refused at once. A damaged file gives the frames that it has, and then an `ImageError`."""
    if isinstance(video, str | os.PathLike | bytes | bytearray) or hasattr(video, "read"):
        if fps is not None:
            raise WildreadError("fps= is for an iterable of frames; a video file has its own times")
        if not isinstance(video, str | os.PathLike | bytes | bytearray) and not hasattr(video, "readinto"):
            raise TypeError(f"a {type(video).__name__} is not a binary file; for a camera, give an iterable of frames")
        return _from_file(video, name or name_of(video, "the video"))  # type: ignore[arg-type]
    one_array = isinstance(video, np.ndarray) and (video.ndim < 3 or (video.ndim == 3 and video.shape[2] <= 4))
    if one_array or not isinstance(video, Iterable):
        raise TypeError("a video is a path, bytes, a binary file or an iterable of frames; for one image, use read")
    if fps is None or not 0 < fps < math.inf:
        raise WildreadError(f"frames need fps=, how many there are in a second, above 0; it is {fps}")
    return (_from_image(image, number, fps) for number, image in enumerate(video))


def _from_image(image: ImageLike, number: int, fps: float) -> Frame:
    pixels = load_page(image, name_of(image, f"frame {number}")).copy()  # a camera may refill one buffer
    return Frame(number / fps, (number + 1) / fps, lambda: Image.fromarray(pixels).convert("L"), lambda: pixels)


def _from_file(source: FileLike, name: str) -> Generator[Frame]:
    with ExitStack() as opened:
        with image_errors(name):
            decoder = _Decoder(opened.enter_context(open_file(source)), opened)
        frames = decoder.frames()
        while True:
            with image_errors(name):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame


class _Decoder:
    def __init__(self, file: BinaryIO, opened: ExitStack) -> None:
        self._format = "gif" if file_format(file) == "GIF" else video_format(file)
        if not self._format:
            kinds = "MP4, MOV, Matroska, WebM, AVI, MPEG, WMV, FLV or H.264"
            raise NotAnImageError(f"not an {kinds} video, or damaged at its start")
        with needing_extra("video", "a video"):
            import av
        # FFmpeg gets an open file, one demuxer and no protocol, so nothing in the file can make it open another.
        options = {"protocol_whitelist": "none", "max_pixels": str(MAX_FRAME_PIXELS)}
        self._container = opened.enter_context(av.open(file, "r", self._format, options))
        streams = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams:
            raise NotAnImageError("it has no video in it")
        best = self._container.streams.best("video")
        self._stream = next((stream for stream in streams if stream is best), streams[0])
        codec = self._stream.codec_context
        if codec is None:
            raise ImageError("PyAV has no decoder for its video")
        if codec.width * codec.height > MAX_FRAME_PIXELS:
            raise ImageError(f"{codec.width}×{codec.height} is over the limit for a video, which is 8K")
        codec.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self._fault: str | None = None
        self._bad_data = av.FFmpegError

    def frames(self) -> Iterator[Frame]:
        """Each lasts until the next. Where the clock is missing or jumps, time runs on at the usual rate."""
        usual = 1 / float(self._stream.guessed_rate or 25)
        longest = _LONGEST_STEP_SECONDS if self._format in ("mpegts", "mpeg") else math.inf  # these may be spliced
        last, start = None, 0.0
        for picture in self._pictures():
            if last is not None:
                step = self._seconds_between(last, picture)
                end = start + (step if 0 < step < longest else usual)
                yield self._frame(last, start, end)
                start = end
            last = picture
        if last is not None:
            yield self._frame(last, start, start + (float(last.duration * (last.time_base or 0)) or usual))
        if self._fault or last is None:
            raise ImageError(self._fault or "no frame of it can be decoded")

    def _seconds_between(self, last: Any, picture: Any) -> float:
        """0 if it isn't known. AVI has only the times of decoding."""
        one, other = (each.dts if self._format == "avi" else each.pts for each in (last, picture))
        return 0 if one is None or other is None else float((other - one) * (self._stream.time_base or 0))

    def _pictures(self) -> Iterator[Any]:
        """Decoding goes on past damage. A recording may start in mid-stream, so errors before a frame are none."""
        reached, started = 0.0, False
        try:
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not self._stream:
                    continue
                try:
                    pictures = packet.decode()
                except self._bad_data:
                    if started and not self._fault:
                        self._fault = f"damaged near {reached:.1f} s; the frames that could be decoded were read"
                    continue
                started |= bool(pictures)
                yield from pictures
        except self._bad_data:
            self._fault = f"damaged or cut off after {reached:.1f} s"
        length = (self._container.duration or 0) / 1e6
        if self._format in _STATES_ITS_LENGTH and reached < length - _SLACK_SECONDS:
            self._fault = f"cut off after {reached:.1f} of its {length:.1f} s"

    def _frame(self, picture: Any, start: float, end: float) -> Frame:
        shown = partial(_as_shown, picture, float(self._stream.sample_aspect_ratio or 1))
        return Frame(start, end, lambda: Image.fromarray(shown("gray")), partial(shown, "rgb24"))


def _as_shown(picture: Any, pixel_aspect: float, form: str) -> Pixels:
    """With square pixels, and turned or mirrored as its display matrix says."""
    stretch = pixel_aspect if 1 / 4 <= pixel_aspect <= 4 else 1
    width, height = round(picture.width * max(stretch, 1)), round(picture.height / min(stretch, 1))
    pixels = picture.to_ndarray(width=width, height=height, format=form, threads=1)
    if matrix := picture.side_data.get("DISPLAYMATRIX"):
        x_to_x, x_to_y, _, y_to_x, y_to_y = struct.unpack_from("5i", bytes(matrix))
        across, down = x_to_x, y_to_y
        if abs(x_to_y) > abs(x_to_x):
            pixels, across, down = pixels.swapaxes(0, 1), y_to_x, x_to_y
        pixels = pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(pixels)
