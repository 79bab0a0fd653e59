import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from wildread import Char, Reading
from wildread.data.rng import Rng
from wildread.data.windows import Window, cut_window
from wildread.detection.components import components
from wildread.detection.detector import TextDetector
from wildread.detection.kernels import TextInstance, grow_kernels, paint_targets
from wildread.imaging import resample
from wildread.imaging.neighbours import pairs_within
from wildread.imaging.region import TextRegion
from wildread.layout.reading_order import arrange
from wildread.layout.words import PlacedWord, join, split_words
from wildread.spotting.ink import cells_of
from wildread.spotting.levels import merged
from wildread.synth.scenes import SceneGenerator


def box(left, top, width, height):
    return TextRegion.of([(left, top), (left + width, top), (left + width, top + height), (left, top + height)])


def turn(angle):
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def arc(radius, sweep, height):
    angles = np.linspace(-sweep / 2, sweep / 2, 9)
    rays = np.stack([np.sin(angles), -np.cos(angles)], 1)
    return TextRegion(*(rays * (radius + side * height / 2) + [0, radius] for side in (1, -1)))


def regrown(regions, side=512):
    core, _, shape = paint_targets([TextInstance(region, "x") for region in regions], side, side)
    return [find.region for find in grow_kernels((core * 255).astype(np.uint8), shape)]


@pytest.mark.parametrize("seed", range(30))
def test_growing_a_core_inverts_the_shrinking(seed):
    rng = Rng(seed)
    height = rng.uniform(12, 50)
    length = height * rng.uniform(0.8, 8)
    word = box(-length / 2, -height / 2, length, height) if seed % 3 else arc(4 * height, rng.uniform(1, 1.7), height)
    word = word.moved(turn(rng.uniform(-1.2, 1.2)), (256, 256))
    (found,) = regrown([word])
    places = [(along, down) for along in (0, 0.5, 1) for down in (0, 1)]
    assert np.hypot(*(found.place(places) - word.place(places)).T).max() < 2 + 0.2 * height


def test_words_that_touch_have_cores_that_do_not():
    assert len(regrown([box(20 + 60 * column, 20 + 14 * row, 60, 14) for row in range(3) for column in range(3)])) == 9


@pytest.mark.parametrize("rotation", range(4))
def test_a_strip_cuts_and_turns_as_an_array_does(rotation):
    photo = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    region = box(10, 20, 40, 16)
    assert np.array_equal(region.turned(rotation).cut(photo), np.rot90(photo[20:36, 10:50], rotation))
    pixels, (mark,) = Window(photo, [TextInstance(region, "x")]).turned(rotation)
    assert mark.region.rotation == rotation
    assert np.array_equal(mark.region.cut(np.ascontiguousarray(pixels)), photo[20:36, 10:50])


def test_an_arc_is_cut_straight():
    rows, columns = np.mgrid[:300, :300] + 0.5
    rings = (np.hypot(columns - 150, rows - 200) * 1.5).clip(0, 255).astype(np.uint8)
    crop = arc(120, 1.5, 30).moved(np.eye(2), (150, 80)).cut(np.dstack([rings] * 3))
    assert np.ptp(crop[..., 0], axis=1).max() <= 3


@pytest.mark.parametrize("seed", range(10))
def test_a_window_keeps_its_outlines_on_their_words(seed):
    photo = np.zeros((300, 400, 3), np.uint8)
    photo[140:170, 160:240] = 255
    pixels, marks = cut_window(Window(photo, [TextInstance(box(160, 140, 80, 30), "x")]), 512, Rng(seed))
    (mark,) = marks
    crop = mark.region.grown(0.5, 0.5).cut(pixels).mean(2)
    inside, outside = (crop[round(share * len(crop)), crop.shape[1] // 2] for share in (0.35, 0.12))
    assert abs(inside - outside) > 60


def test_drawn_scenes_are_seeded_and_outlined(font_pool):
    first, second = (
        [generator.draw() for _ in range(40)] for generator in [SceneGenerator(font_pool, 1, 144) for _ in "ab"]
    )
    assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(first, second, strict=True))
    assert all(window.pixels.shape == (144, 144, 3) and window.instances for window in first)
    assert max(len(window.instances) for window in first) > 20


@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (1601, 33), (900, 1700)])
def test_tiles_join_without_a_seam(size):
    def run(graph, inputs, outputs):
        (image,) = inputs["images"]
        assert not any(side % 32 for side in image.shape[:2])
        shape = np.zeros((3, len(image) // 4, image.shape[1] // 4), np.float32)
        shape[1] = 1
        return [image[None, ::2, ::2, 0] - 128.0, shape[None]]

    photo = np.zeros((*size, 3), np.uint8)
    photo[444:456, 100:1600] = 255
    levels = TextDetector(SimpleNamespace(run=run))(photo, threads=2)
    detections = [each for level in levels[:1] for each in level.words.detections()]
    assert [round(each.region.length, -1) for each in detections] == ([1510] if size == (900, 1700) else [])


def page(rows, left=0, top=0, height=20):
    return [box(left + 70 * n, top + 30 * row, 60, height) for row, count in enumerate(rows) for n in range(count)]


@pytest.mark.parametrize("angle", [0, 0.3, -0.7, math.pi / 2, math.pi, -math.pi / 2])
def test_lines_are_ordered_at_any_tilt(angle):
    regions = [region.moved(turn(angle)) for region in [box(0, -70, 260, 60), *page([4, 2, 3])]]
    order = list(range(len(regions)))
    Rng(0).shuffle(order)
    lines = arrange([regions[number] for number in order])
    assert [[order[word] for word in line] for line in lines] == [[0], [1, 2, 3, 4], [5, 6], [7, 8, 9]]


def test_prose_is_read_by_columns_and_a_table_by_rows():
    prose = [box(0, -50, 600, 30), *page([4] * 3), *page([4] * 3, left=330)]
    assert [line[0] for line in arrange(prose)] == [0, 1, 5, 9, 13, 17, 21]
    assert [line[0] for line in arrange(page([2] * 3) + page([1] * 3, left=330))] == [0, 6, 2, 7, 4, 8]


@pytest.mark.parametrize("seed", range(12))
def test_a_wide_table_keeps_its_rows_though_its_words_lean(seed):
    rng = Rng(seed)
    tilt, lean = turn(rng.uniform(-0.2, 0.2)), rng.uniform(-0.03, 0.03)
    places = [(400 * column, 24 * row + rng.uniform(-1, 1)) for row in range(5) for column in range(4)]
    regions = [box(-30, -8, 60, 16).moved(turn(rng.gauss(lean, 0.02)), place).moved(tilt) for place in places]
    assert arrange(regions) == [[number] for number in range(len(places))]


@pytest.mark.parametrize(("left", "top"), [(330, 15), (298, 0)], ids=["staggered", "narrow gutter"])
def test_columns_are_found_under_a_title_and_above_a_page_number(left, top):
    regions = [box(0, -50, 600, 30), *page([4] * 3), *page([4] * 3, left, top), box(650, 140, 20, 20)]
    assert [line[0] for line in arrange(regions)] == [0, 1, 5, 9, 13, 17, 21, 25]


def test_splitting_and_joining_keep_text_and_confidence():
    chars = [Char(c, 0.7 if c == "2" else 1, box(10 * n, 0, 10, 20).outline.tolist()) for n, c in enumerate("AB 12")]
    words = split_words(PlacedWord(box(0, 0, 50, 20), Reading("AB 12", 0.6, [], 0, chars)))
    assert [(word.reading.text, word.region.top[0, 0]) for word in words] == [("AB", 0), ("12", 30)]
    assert words[0].reading.confidence > 0.99
    line = join(words).finished((50, 20))
    assert (line.text, line.confidence) == ("AB 12", pytest.approx(0.6, abs=1e-3))
    assert line.polygon == [(0, 0), (50, 0), (50, 20), (0, 20)]


@pytest.mark.parametrize("seed", range(20))
def test_components_are_those_that_opencv_finds(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 60, 2)) < [0, 0.3, 0.6, 0.8, 1][seed % 5]
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    wanted = sorted(np.argwhere(labels == label).tolist() for label in range(1, count))
    rows, columns, starts = components(mask)
    assert [each.tolist() for each in np.split(np.stack([rows, columns], 1), starts)[1:]] == wanted


@pytest.mark.parametrize("seed", range(10))
def test_no_point_within_reach_is_missed(seed):
    rng = np.random.default_rng(seed)
    centres, points = (rng.uniform(-300, 900, (count, 2)) @ [1, 1j] for count in rng.integers(1, 200, 2))
    reaches = rng.uniform(1, rng.choice([10, 300]), len(centres))
    pairs = list(zip(*pairs_within(centres, reaches, points), strict=True))
    assert len(pairs) == len(set(pairs))
    assert set(pairs) >= set(zip(*np.nonzero(abs(centres[:, None] - points) <= reaches[:, None]), strict=True))


@pytest.mark.parametrize("rotation", range(4))
def test_a_sample_of_a_region_is_its_crop_in_grey(rotation):
    photo = np.random.default_rng(rotation).integers(0, 256, (60, 80, 3), np.uint8)
    region = box(10, 20, 40, 16).turned(rotation)
    crop = region.cut(photo)
    assert np.array_equal(region.sampled(photo, *crop.shape[:2]), crop.sum(2))


@pytest.mark.parametrize("seed", range(20))
def test_the_rectangle_around_points_is_the_least_that_holds_them(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, [40, 8], (1 + 2 * seed, 2)) @ np.linalg.qr(rng.normal(size=(2, 2)))[0]
    region = TextRegion.around(points)
    area = np.prod(cv2.minAreaRect(points.astype(np.float32))[1])
    assert region.length * region.height == pytest.approx(area, rel=1e-3, abs=1e-3)
    assert region.rotation == 0
    assert not seed or region.grown(1e-3, 1e-3).contains(points).all()
    assert not region.contains(points + 1000).any()


def test_shrinking_in_bands_leaves_no_seam(monkeypatch):
    pixels = np.random.default_rng(0).integers(256, size=(203, 90, 3), dtype=np.uint8)
    whole = resample.shrunk(pixels, 36, 81)
    monkeypatch.setattr(resample, "_BAND_PIXELS", 2000)
    assert np.abs(resample.shrunk(pixels, 36, 81).astype(int) - whole).max() <= 1


def test_a_crop_past_the_edge_of_the_photo_repeats_the_edge():
    photo = np.full((30, 40, 3), (10, 20, 30), np.uint8)
    for left in (-10, 30, 10**6):
        assert (
            TextRegion.of([(left, -5), (left + 20, -5), (left + 20, 10), (left, 10)]).cut(photo) == photo[0, 0]
        ).all()


@pytest.mark.parametrize("size", [(1, 4_000_000), (1_000_000, 4)])
def test_an_image_too_thin_for_text_is_never_shown_to_the_network(size):
    assert TextDetector(None)(np.zeros((*size, 3), np.uint8)) == []


@pytest.mark.parametrize("width", [0, 1, 1.4])
def test_a_column_as_thin_as_a_rule_has_no_cells(width):
    photo = np.random.default_rng(0).integers(0, 256, (60, 40, 3), np.uint8)
    assert cells_of(photo, box(10, 5, width, 50).turned(1)) == []


def test_two_words_together_replace_one_misreading_that_spans_them():
    def word(left, width, text, confidence):
        return PlacedWord(box(left, 0, width, 20), Reading(text, confidence, []))

    fused, far = word(0, 200, "BUTTERBROTMERS", 0.6), word(400, 50, "Ltd", 0.9)
    parts = [word(0, 90, "BUTTER", 0.9), word(100, 100, "BROTHERS", 0.9)]
    assert [each.reading.text for each in merged([fused, far], parts)] == ["Ltd", "BUTTER", "BROTHERS"]
    assert [each.reading.text for each in merged([fused], parts[:1])] == ["BUTTERBROTMERS"]
    assert [each.reading.text for each in merged(parts, [fused])] == ["BUTTER", "BROTHERS"]
