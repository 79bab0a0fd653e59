"""Word errors of tracks against those of single frames, on shaky, noisy pans over labelled photos; and speed on a file.

usage: python benchmarks/video.py [SCENE_LABELS...] [--photos N] [--fit] [--speed VIDEO] [--threads N]
"""

import argparse
import itertools
import json
import math
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from wildread import Reader
from wildread.data.photos import read_photos
from wildread.evaluation.lines import LineScore, judge_lines
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.scores import named_sets
from wildread.export.calibration import Trial, fit_confidence
from wildread.imaging.region import polygon_of
from wildread.parallel import usable_cores
from wildread.results import Reading
from wildread.sources.video import frames_of
from wildread.tracking import votes
from wildread.tracking.spotting import KeyframeSpotter
from wildread.tracking.video import VideoPipeline

FPS, FRAMES, SINGLES = 30, 45, (7, 22, 37)
LONGEST_SIDE, VIEW = 960, 0.85
SHAKE, ROLL, NOISE = 0.012, 0.6, 15
"""Standard deviations: in shares of the photo's long side, in degrees and in grey levels."""
LEAST_FRAMES = 10
"""A word that is wholly in view for fewer is neither a hit nor a miss."""
GRAIN = np.random.default_rng(0).normal(0, NOISE, (1100, 1100, 3)).round().astype(np.int16)


class Pan:
    """A hand-held camera crosses a photo from corner to corner. Each frame is smeared by its own motion."""

    def __init__(self, photo, seed):
        self.rng = rng = np.random.default_rng(seed)
        image = Image.fromarray(photo.load())
        scale = min(LONGEST_SIDE / max(image.size), 1)
        self.image = image.resize([round(side * scale) for side in image.size], Image.Resampling.BICUBIC)
        self.words = [word._replace(polygon=np.array(word.polygon) * scale) for word in photo.words]
        whole = np.array(self.image.size)
        self.size = (whole * VIEW).astype(int)
        shake = np.zeros((FRAMES + 1, 3))
        for number in range(1, FRAMES + 1):
            shake[number] = 0.8 * shake[number - 1] + 0.6 * rng.normal(size=3)
        path = np.linspace(-0.5, 0.5, FRAMES + 1)[:, None] * rng.choice([-1, 1], 2) * (whole - self.size)
        self.centres, self.rolls = whole / 2 + path + shake[:, :2] * SHAKE * whole.max(), np.radians(shake[:, 2] * ROLL)

    def frames(self):
        for number in range(FRAMES):
            turn, origin = self._pose(number)
            matrix = np.column_stack([turn.T, origin]).ravel().tolist()
            view = self.image.transform(self.size.tolist(), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
            smear = np.abs(self.centres[number + 1] - self.centres[number]) / 2
            pixels = np.asarray(view.filter(ImageFilter.BoxBlur(tuple(smear.tolist()))))
            top, left = self.rng.integers(0, len(GRAIN) - self.size.max(), 2)
            yield (pixels + GRAIN[top : top + self.size[1], left : left + self.size[0]]).clip(0, 255).astype(np.uint8)

    def in_photo(self, polygon, number):
        turn, origin = self._pose(number)
        return polygon_of(np.array(polygon) @ turn + origin)

    def labels(self, numbers, least):
        """With the words ignored that are wholly in view in fewer than `least` of some frames."""

        def is_in_view(word, turn, origin):
            points = (word.polygon - origin) @ turn.T
            return (points >= 0).all() and (points <= self.size).all()

        shown = [sum(is_in_view(word, *self._pose(number)) for number in numbers) for word in self.words]
        return [w._replace(ignore=w.ignore or count < least) for w, count in zip(self.words, shown, strict=True)]

    def _pose(self, number):
        cos, sin = math.cos(self.rolls[number]), math.sin(self.rolls[number])
        turn = np.array([[cos, sin], [-sin, cos]])
        return turn, self.centres[number] - self.size / 2 @ turn


def word_errors(labels, found):
    """As in a word error rate: a wrong word counts once, and so does a missed, a false or a repeated one."""
    score = SceneScore()
    score.add(labels, found)
    bag = score.bag
    return Counter(errors=max(bag.found, bag.wanted) - bag.right, words=bag.wanted, right=bag.right, found=bag.found)


def placed(pan, tracks):
    return [(pan.in_photo(track.polygon, round(track.clearest * FPS)), track.text) for track in tracks]


def trials(pan, labels, tracklets):
    """Each winning word that several keyframes had a say on, with whether it is right."""
    for tracklet in tracklets:
        for word in (word for word in tracklet.ballot.winners if not word.is_lone):
            polygon, seconds = tracklet.clearest([word])
            found = [(pan.in_photo(polygon, round(seconds * FPS)), word.text)]
            counts = word_errors(labels, found)
            if counts["found"]:
                yield Trial(word.features, bool(counts["right"]))


def line_trials(pan, labels, tracklets):
    lines = [line for tracklet in tracklets for line in tracklet.lines()]
    found = placed(pan, [track for tracklet in tracklets for track in tracklet.tracks()])
    judged = zip(lines, judge_lines(labels, found, Protocol.P36), strict=True)
    return [Trial(votes.line_features(line), right) for line, right in judged if right is not None]


def on_pans(reader, paths, count, fit):
    totals, lines, fitted = {name: Counter() for name in ("photos", "frames", "tracks")}, LineScore(Protocol.P36), []
    fitted_lines = []
    pipeline = VideoPipeline(KeyframeSpotter(reader.pipeline, reader.threads))
    sets = itertools.zip_longest(*map(read_photos, named_sets(paths).values()))
    for seed, photo in enumerate(itertools.islice(filter(None, itertools.chain.from_iterable(sets)), count)):
        pan = Pan(photo, seed)
        frames, labels = list(pan.frames()), pan.labels(range(FRAMES), LEAST_FRAMES)
        totals["photos"] += word_errors(labels, [(word.polygon, word.text) for word in reader.read(pan.image).words])
        for number in SINGLES:
            found = [(pan.in_photo(word.polygon, number), word.text) for word in reader.read(frames[number]).words]
            totals["frames"] += word_errors(pan.labels([number], 1), found)
        tracklets = list(pipeline.tracklets(frames_of(frames, FPS)))
        tracks = [track for tracklet in tracklets for track in tracklet.tracks()]
        totals["tracks"] += word_errors(labels, found := placed(pan, tracks))
        lines.add(
            labels, [Reading(t.text, t.confidence, polygon) for t, (polygon, _) in zip(tracks, found, strict=True)]
        )
        fitted += trials(pan, labels, tracklets) if fit else []
        fitted_lines += line_trials(pan, labels, tracklets) if fit else []
    rates = {name: 100 * total["errors"] / total["words"] for name, total in totals.items()}
    report = {"words": totals["tracks"]["words"], "word_errors": rates, "ratio": rates["tracks"] / rates["frames"]}
    report["ratio_above_photos"] = (rates["tracks"] - rates["photos"]) / (rates["frames"] - rates["photos"])
    if fit:
        report["weights"] = fit_confidence(fitted, votes.WEIGHTS)
        report["line_weights"] = fit_confidence(fitted_lines, votes.LINE_WEIGHTS)
    return report | {"lines": lines.to_dict()}


def speed(reader, video):
    """Decoding is included."""
    count = sum(1 for _ in frames_of(video))
    reader.read(next(frames_of(video)).pixels())  # warm up
    wall, cpu = time.perf_counter(), time.process_time()
    texts = [track.text for track in reader.read_video(video)]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"frames_a_second": count / wall, "cpu_ms_a_frame": 1000 * cpu / count, "texts": texts}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=Path)
    parser.add_argument("--photos", type=int, default=30, help="how many to pan over, from each set in turn")
    parser.add_argument(
        "--fit", action="store_true", help="also fit the weights in tracking.votes; give it validation photos"
    )
    parser.add_argument("--speed", type=Path, metavar="VIDEO")
    parser.add_argument("--threads", type=int, default=usable_cores())
    options = parser.parse_args()
    reader, report = Reader(threads=options.threads), {"threads": options.threads}
    report |= on_pans(reader, options.labels, options.photos, options.fit) if options.labels else {}
    report |= speed(reader, options.speed) if options.speed else {}
    print(json.dumps(report, indent=1))
