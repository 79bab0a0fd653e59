"""A band stays on its text through drawing, framing, echoing and straightening."""

import itertools
import json

import cv2
import numpy as np
import pytest
import torch
from helpers import draw
from PIL import Image

from wildread.data.framing import WordInContext
from wildread.data.rng import Rng
from wildread.data.sample import Sample
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import Orientation, choose_bucket, prepare
from wildread.imaging.rectify import FIDUCIAL_PAIRS, box_fiducials, rectify
from wildread.modelzoo.presets import PRESETS
from wildread.synth import lettering as setting
from wildread.synth.camera import scene_pose, shoot
from wildread.training.accel.augment import changed
from wildread.training.accel.echo import echoed
from wildread.training.recipe import DataSettings
from wildread.training.tasks.recognition.batches import collate
from wildread.training.tasks.recognition.data import TrainingData

COMPACT = PRESETS["vst-compact"]


def outline(fiducials):
    return np.vstack([fiducials[:, 0], fiducials[::-1, 1]])


def inside(fiducials, image):
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(mask, [((outline(fiducials) * image.shape[1::-1] - 0.5) * 16).astype(np.int32)], 1, shift=4)
    return mask > 0


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def white_arc(seed):
    """A black photo with a white band on it, and that band's ribs."""
    rng = Rng(seed)
    angles = np.linspace(-1, 1, FIDUCIAL_PAIRS) * rng.uniform(0.5, 1) + rng.uniform(-0.4, 0.4)
    fiducials = np.array([[(0.5 + r * np.sin(a), 0.6 - r * np.cos(a)) for r in (0.35, 0.24)] for a in angles])
    return np.repeat(inside(fiducials, np.zeros((300, 300)))[..., None], 3, 2).astype(np.uint8) * 255, fiducials


@pytest.mark.parametrize("seed", range(12))
def test_a_straightened_band_holds_the_band_and_knows_its_place(seed):
    photo, fiducials = white_arc(seed)
    assert rectify(Crop.whole(photo), fiducials, 0, 0).pixels.mean() > 245
    band = rectify(Crop.whole(photo), fiducials, 0.5, 0.5)
    assert band.pixels[15:25, 15:-15].min() > 200
    assert band.pixels[:5].max() == band.pixels[-5:].max() == band.pixels[:, :3].max() == 0
    assert band.place([0.5, 0.25])[0] == pytest.approx(fiducials[FIDUCIAL_PAIRS // 2, 0] * 300, abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_fiducials_stretch_nothing(seed):
    fiducials, ramp = box_fiducials(0, 0, 1, 1), np.tile(np.arange(240, dtype=np.uint8)[:, None], (40, 1, 3))
    fiducials[1:-1, :, 0] = np.sort(np.random.default_rng(seed).random(FIDUCIAL_PAIRS - 2))[:, None]
    assert np.abs(rectify(Crop.whole(ramp), fiducials, 0, 0).pixels.astype(int) - ramp).max() <= 1


@pytest.mark.parametrize("seed", range(30))
def test_any_fiducials_give_a_small_band_inside_the_crop(seed):
    random = np.random.default_rng(seed)
    crop = Crop.whole(np.zeros((*random.integers(4, 190, 2), 3), np.uint8))
    fiducials = random.normal(0.5, [0, 1e-4, 0.3, 5][seed % 4], (FIDUCIAL_PAIRS, 2, 2))
    band = rectify(crop, fiducials, 0.1, 0.2)
    assert band.aspect < 2 * crop.aspect + 7
    assert all(0 <= x <= crop.width and 0 <= y <= crop.height for x, y in band.place([0, 0, 1, 0, 1, 1, 0, 1]))


@pytest.mark.parametrize("seed", range(20))
def test_a_drawn_word_lies_in_its_band(font_pool, seed):
    rng = Rng(seed)
    font, text = font_pool.pick("HARBOUR", rng, "plain")
    shot = shoot(setting.compose(setting.set_row(font.face, text), 7), scene_pose(rng, 7), rng)
    band = inside(shot.band, shot.mask)
    assert shot.mask[band].sum() > 0.98 * shot.mask.sum()
    assert shot.mask[band].mean() > 0.15


@pytest.mark.parametrize("seed", range(20))
def test_a_word_of_a_photo_is_framed_with_its_band(seed):
    photo, fiducials = white_arc(seed)
    crop, band = WordInContext.of(photo, (outline(fiducials) * 300).tolist()).frame(Rng(seed))
    assert overlap(inside(band, crop), crop[..., 0] > 127) > 0.8


@pytest.mark.parametrize(("preset", "text"), [("vst-compact", "ab" * 20), ("vst-f", "&")])
def test_every_framed_word_fits_its_input(tmp_path, preset, text):
    Image.new("RGB", (700, 400)).save(tmp_path / "a.png")
    words = [{"transcription": text, "points": [[50, 20], [575, 311], [557, 342], [32, 51]]}]
    (tmp_path / "labels.txt").write_text(f"a.png\t{json.dumps(words)}\n")
    config = PRESETS[preset]
    data = TrainingData(DataSettings(real=[{"path": tmp_path / "labels.txt"}], real_share=1), config)
    samples = [s for s in itertools.islice(data.samples("a"), 60) if s.orientation in (None, Orientation.UPRIGHT)]
    assert all(config.fits(s.text, choose_bucket(s.image, config.buckets)) for s in samples)
    assert any(s.band is not None for s in samples)


def arcs():
    bucket = COMPACT.buckets[0]
    samples = [Sample(prepare(photo, bucket), "x", band=fiducials) for photo, fiducials in map(white_arc, range(8))]
    return collate([*samples, samples[0]._replace(band=None)], bucket, COMPACT)


def test_an_echo_moves_the_band_with_the_image():
    echo = changed(before := arcs(), torch.manual_seed(0))
    assert not torch.allclose(echo.bands, before.bands, atol=0.02)
    assert not echo.bands[-1].any()
    for image, fiducials in zip(echo.images[:-1].numpy(), echo.bands.numpy(), strict=False):
        assert overlap(inside(fiducials, image), np.abs(image.mean(2) - np.median(image)) > 127) > 0.7


def test_each_batch_is_shown_as_often_as_asked():
    batch = arcs()
    numbered = (batch._replace(lengths=torch.tensor([number])) for number in itertools.count())
    shown = [int(each.lengths) for each in itertools.islice(echoed(numbered, 3, torch.device("cpu"), "a"), 400)]
    assert [shown.count(number) for number in range(10)] == [3] * 10


@pytest.mark.parametrize("angle", [-38, -25, 25, 38])
def test_the_shipped_model_finds_the_band_of_a_slanted_word(reader, angle):
    image = draw("INTERNATIONAL", margin=2).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    fiducials = reader.recogniser.model.run([Crop.whole(np.asarray(image))])[0].band
    across, down = (fiducials[-1] - fiducials[0]).mean(0) * image.size
    assert np.degrees(np.arctan2(-down, across)) == pytest.approx(angle, abs=5)
    assert reader.read_crop(image).text == "INTERNATIONAL"
