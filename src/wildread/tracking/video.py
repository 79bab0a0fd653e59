"""From a video's frames to its tracks."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from wildread.detection.detector import Level
from wildread.imaging.prepare import Pixels
from wildread.imaging.region import TextRegion
from wildread.layout.reading_order import chains
from wildread.parallel import until_failure
from wildread.results import Track
from wildread.sources.video import Frame
from wildread.text.constraints import Constraint
from wildread.tracking.keyframes import Clip, clips
from wildread.tracking.spotting import KeyframeSpotter
from wildread.tracking.tracker import Tracker
from wildread.tracking.tracklet import Tracklet
from wildread.tracking.votes import overlap


class VideoPipeline:
    """Under a constraint its matches are the result, and whole lines are followed only to know what is settled."""

    def __init__(
        self, spotter: KeyframeSpotter, constraint: Constraint | None = None, overlapped: bool = False
    ) -> None:
        """If `overlapped`, a second thread detects in the next keyframe while this one is read."""
        self._spotter, self._constraint, self._overlapped = spotter, constraint, overlapped

    def read(self, frames: Iterable[Frame], min_confidence: float = 0) -> Generator[Track]:
        for tracklet in self.tracklets(frames):
            yield from (track for track in tracklet.tracks() if track.confidence >= min_confidence)

    def tracklets(self, frames: Iterable[Frame]) -> Iterator[Tracklet]:
        """Each as it ends. If the frames fail, what was read so far comes before the error."""
        lines, matches = Tracker(), Tracker(whole_texts=True)
        wanted, failure = matches if self._constraint else lines, list[Exception]()
        for clip, levels in self._detected(clips(until_failure(frames, failure))):
            for number, frame in enumerate(clip.frames):
                lines.follow(frame)
                matches.follow(frame)
                if number == clip.key and clip.pixels is not None:
                    self._read_keyframe(clip.pixels, levels, lines, matches)
            yield from wanted.take_ended()
            lines.take_ended()
        yield from wanted.take_ended(everything=True)
        if failure:
            raise failure[0]

    def _read_keyframe(self, pixels: Pixels, levels: list[Level], lines: Tracker, matches: Tracker) -> None:
        settled_matches = matches.settled()
        in_doubt = [region for each in matches.live if each not in settled_matches for region, _ in each.words]
        settled = [
            each
            for each in lines.settled()
            if not any(overlap(region, other) for other in in_doubt for region, _ in each.words)
        ]
        read = self._spotter.read(pixels, levels, [region for each in settled for region in _outlines(each)])
        lines.observe(read, settled)
        if self._constraint:
            matches.observe(self._spotter.matches(pixels, read, self._constraint), settled_matches)

    def _detected(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, list[Level]]]:
        """Frames are always taken on the caller's thread, as a camera may need."""

        def detected(clip: Clip) -> tuple[Clip, list[Level]]:
            return clip, [] if clip.pixels is None else self._spotter.detect(clip.pixels)

        if not self._overlapped:
            yield from map(detected, clips)
            return
        with ThreadPoolExecutor(1) as pool:
            waiting = None
            for clip in clips:
                ready, waiting = waiting, pool.submit(copy_context().run, detected, clip)
                if ready:
                    yield ready.result()
            if waiting:
                yield waiting.result()


def _outlines(tracklet: Tracklet) -> list[TextRegion]:
    regions = [region for region, _ in tracklet.words]
    return [TextRegion.joining([regions[n] for n in numbers]) for numbers in chains(regions)]
