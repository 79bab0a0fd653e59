import itertools
import pickle

import numpy as np
import pytest
from filming import frame, noisy
from PIL import Image, ImageFilter

from wildread import Reader, Reading, WildreadError
from wildread.imaging.region import TextRegion, box_corners
from wildread.layout.words import PlacedWord
from wildread.sources.video import frames_of
from wildread.tracking.keyframes import clips
from wildread.tracking.spotting import KeyframeSpotter
from wildread.tracking.template import Template
from wildread.tracking.tracklet import Pose
from wildread.tracking.votes import Ballot


def timed(reader, frames, fps=20, **options):
    return [(track.text, track.start, track.end) for track in reader.read_video(frames, fps=fps, **options)]


def test_a_moving_line_is_given_once_with_its_times_and_outline(reader):
    frames = noisy([frame(*[("OLD MILL", 4 * n, 20 + n)] * (5 <= n < 27)) for n in range(30)])
    (track,) = reader.read_video(frames, fps=20)
    assert (track.text, track.start, track.end) == ("OLD MILL", 0.25, 1.35)
    assert track.confidence > 0.7
    number = round(track.clearest * 20)
    assert track.polygon[0] == pytest.approx((4 * number, 24 + number), abs=8)
    assert pickle.loads(pickle.dumps(track)) == track
    assert str(track) == track.to_dict()["text"]


def test_a_line_wider_than_the_frame_is_put_together(reader):
    frames = [frame(("FRESH BREAD BAKED HERE DAILY", 40 - 10 * n, 40)) for n in range(30)]
    assert timed(reader, noisy(frames, 4)) == [("FRESH BREAD BAKED HERE DAILY", 0, 1.5)]


def test_the_same_text_in_two_places_is_two_tracks(reader):
    frames = [frame(("EXIT", 20 + n, 10), ("EXIT", 200 - n, 80)) for n in range(12)]
    assert timed(reader, frames) == [("EXIT", 0, 0.6)] * 2


@pytest.mark.parametrize(("gap", "count"), [(10, 1), (30, 2)])
def test_a_line_outlasts_a_short_gap(reader, gap, count):
    shown = [frame(("HOTEL", 60, 40))] * 6
    assert [text for text, *_ in timed(reader, shown + [frame()] * gap + shown)] == ["HOTEL"] * count


@pytest.mark.parametrize("sigma", [0, 8])
@pytest.mark.parametrize(
    "texts",
    [
        ("Weight 21.5", "Weight 21.6", "Weight 21.5"),
        ("128", "129", "130"),
        ("1808", "1008", "10.08"),
        ("OPEN", "CLOSED", "OPEN"),
    ],
)
def test_a_changed_display_starts_a_new_track(reader, texts, sigma):
    frames = [frame((text, 60, 40)) for text, count in zip(texts, (21, 10, 11), strict=True) for _ in range(count)]
    assert timed(reader, noisy(frames, sigma)) == list(zip(texts, (0, 1.05, 1.55), (1.05, 1.55, 2.1), strict=True))


def test_a_display_changes_in_a_shaking_hand(reader):
    shakes = np.random.default_rng(1).integers(-5, 6, (36, 2))
    frames = [frame(("36.4" if n < 18 else "36.9", 100 + x, 40 + y), height=40) for n, (x, y) in enumerate(shakes)]
    assert timed(reader, noisy(frames)) == [("36.4", 0, 0.9), ("36.9", 0.9, 1.8)]


def test_a_post_that_passes_in_front_changes_nothing(reader):
    frames = [frame(("MARKET HALL", 40, 40)).copy() for _ in range(40)]
    for number, pixels in enumerate(frames):
        pixels[:, 8 * number : 8 * number + 24] = 90
    assert timed(reader, noisy(frames)) == [("MARKET HALL", 0, 2)]


def test_repeated_frames_are_no_new_evidence(reader):
    blurred = np.asarray(Image.fromarray(frame(("KX47", 90, 40))).filter(ImageFilter.GaussianBlur(2.2)))
    (once,) = reader.read_video([blurred], fps=20)
    busy = [blurred.copy() for _ in range(40)]
    for number, pixels in enumerate(busy):
        pixels[120:, : 8 * number] = 120  # so that each keyframe is new, though its text is not
    for frames in ([blurred] * 200, busy):
        (often,) = reader.read_video(frames, fps=20)
        assert often.confidence == pytest.approx(once.confidence, abs=0.03)


def test_settled_text_is_not_read_again(reader, monkeypatch):
    read, words = KeyframeSpotter.read, []
    monkeypatch.setattr(KeyframeSpotter, "read", lambda *given: words.append(read(*given)) or words[-1])
    frames = noisy([frame(("STATION", 30 + n, 40)) for n in range(80)])
    assert timed(reader, frames) == [("STATION", 0, 4)]
    assert len(words) == 20
    assert sum(map(bool, words)) <= 5


def test_endless_frames_are_read_as_they_come_from_one_buffer(reader):
    buffer, taken = frame().copy(), itertools.count()

    def camera():
        for number in taken:
            buffer[:] = frame((["North", "Garden", "Hotel"][number // 10 % 3], 60, 40))
            yield buffer

    tracks = itertools.islice(reader.read_video(camera(), fps=10), 4)
    assert [(track.text, track.end) for track in tracks] == [("North", 1), ("Garden", 2), ("Hotel", 3), ("North", 4)]
    assert next(taken) < 50


def test_constraints_pick_out_matches(reader):
    frames = noisy([frame(("Total 96.20", 30 + n, 10), ("Garden Centre", 30 + n, 80)) for n in range(20)])
    assert timed(reader, frames, pattern=r"\d+\.\d\d") == [("96.20", 0, 1)]
    assert sorted(timed(reader, frames, lexicon=["garden", "centre"])) == [("centre", 0, 1), ("garden", 0, 1)]
    assert timed(reader, frames[:4], min_confidence=1) == []


def test_a_pattern_says_whether_a_bare_stroke_is_a_digit(reader):
    frames = noisy([frame(("KTI8 XRD", 30 + 3 * n, 40)) for n in range(12)], 4)
    assert timed(reader, frames, pattern=r"[A-Z]{2}\d\d [A-Z]{3}") == [("KT18 XRD", 0, 0.6)]


def test_threads_change_nothing_and_frames_may_be_any_size():
    frames = noisy([frame(("Harbour", 30 + 3 * n, 40)) for n in range(12)])
    frames += [frame(size=size) for size in [(1, 1), (3, 200), (700, 40)] for _ in range(5)]
    one, two = (list(Reader(threads=threads).read_video(frames, fps=20)) for threads in (1, 2))
    assert one == two
    assert [track.text for track in one] == ["Harbour"]


@pytest.mark.parametrize(
    ("video", "options", "error"),
    [
        ([], {}, "need fps="), ([], {"fps": 0}, "above 0"), ("a.mp4", {"fps": 30}, "its own times"),
        (np.zeros((9, 9, 3)), {"fps": 30}, "for one image"), ([], {"fps": 1, "min_confidence": 2}, "from 0 to 1"),
    ],
)  # fmt: skip
def test_mistakes_are_refused_at_the_call(reader, video, options, error):
    with pytest.raises((WildreadError, TypeError), match=error):
        reader.read_video(video, **options)


def test_the_sharpest_frame_is_the_keyframe():
    sharp = Image.fromarray(frame(("HOTEL", 60, 40)))
    frames = [sharp.filter(ImageFilter.BoxBlur((smear, 0))) for smear in (6, 3, 5, 0, 2, 4)]
    assert [clip.key for clip in clips(frames_of(frames, 30))] == [3]


@pytest.mark.parametrize("seed", range(8))
def test_a_template_is_located_even_partly_out_of_frame(seed):
    shift = np.random.default_rng(seed).integers([-60, -30], [60, 30])
    before, after = (Image.fromarray(frame(("Quay 7", 20 + x, 40 + y))).convert("L") for x, y in ((0, 0), shift))
    template = Template(before, box_corners(20, 44, 130, 72), 22)
    found, score = template.locate(after, shift + np.array([5.0, -4]), 8)
    assert (found.tolist(), score > 0.9) == (shift.tolist(), True)
    assert template.difference(after, found).worst < 0.05


def test_poses_compose_and_invert():
    rng, region = np.random.default_rng(0), TextRegion.of_corners(box_corners(3, 4, 50, 20))
    for one, other in ([Pose(*rng.normal(size=(2, 2)) @ [1, 1j]) for _ in range(2)] for _ in range(10)):
        assert one.then(other)(region).outline == pytest.approx(other(one(region)).outline)
        assert one.inverse(one(region)).outline == pytest.approx(region.outline)


def voted(*readings):
    ballot, region = Ballot(), TextRegion.of_corners(box_corners(0, 0, 80, 20))
    for text, confidence in readings:
        ballot.add([PlacedWord(region, Reading(text, confidence, []))], lambda region: True)
    return ballot


def test_one_clear_reading_beats_several_poor_ones():
    assert voted(*[("HOTFL", 0.4)] * 3, ("HOTEL", 0.95)).winners[0].text == "HOTEL"


def test_confidence_stops_rising_and_falls_with_dissent():
    few, many = (voted(*[("AB12", 0.6)] * count).winners[0].confidence for count in (6, 600))
    assert few == pytest.approx(many)
    assert voted(*[("AB12", 0.6), ("A812", 0.59)] * 6).winners[0].confidence < few


def test_a_ballot_keeps_few_candidates():
    assert len(voted(*((str(number), 0.5) for number in range(100))).candidates) < 12
