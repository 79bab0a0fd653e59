"""`eval --attack` and `explain --attack`."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import draw
from PIL import Image

from wildread import Reader
from wildread.attack.gradients import _change_of
from wildread.cli.app import app
from wildread.evaluation.attack import open_attacker
from wildread.imaging.crop import Crop
from wildread.imaging.prepare import resized
from wildread.imaging.rectify import box_fiducials, rectify


def faint(text, **options):
    return np.asarray(draw(text, ink=(112, 112, 112), paper=(130, 130, 130), **options))


def negative(crop):
    return replace(crop, pixels=255 - crop.pixels)


@pytest.mark.parametrize(
    "view",
    [
        lambda crop: crop,
        lambda crop: crop.cut(9, 3, 90, 36).turned(1),
        lambda crop: negative(rectify(crop, box_fiducials(0.1, 0.2, 0.9, 0.9), 0.05, 0.1)),
    ],
)
def test_the_gradient_foretells_what_a_change_does_to_a_view(view):
    pixels, wish = faint("Harbour"), torch.randn(24, 40, 3, generator=torch.manual_seed(0))
    image = torch.tensor(pixels).float().requires_grad_()
    (slope,) = torch.autograd.grad((_change_of(image, view(Crop.whole(pixels)), 24, 40) * wish).sum(), image)
    changed = (pixels + 20 * slope.sign().numpy()).astype(np.uint8)
    before, after = (resized(view(Crop.whole(each)).pixels, 40, 24).astype(float) for each in (pixels, changed))
    assert ((after - before) * wish.numpy()).sum() == pytest.approx(20 * float(slope.abs().sum()), rel=0.35)


@pytest.mark.parametrize(
    ("settings", "text", "constraints"),
    [
        ({}, "Harbour", {}),
        ({}, "4071", {"pattern": r"\d{4}"}),
        ({}, "Bath", {"lexicon": ["Bath", "Both"]}),
        ({"model": "strtrans", "decoding": "paper"}, "Harbour", {}),
        ({"decoding": "one-view"}, "this line is too long for one pass of the network", {}),
    ],
)
def test_an_attack_misleads_the_real_reader_within_its_budget(settings, text, constraints, reader):
    reader, pixels = Reader(**settings) if settings else reader, faint(text)
    assert reader.read_crop(pixels, **constraints).text == text
    worst = open_attacker(reader, 8, **constraints)(pixels, lambda read: read.lower() == text.lower(), 6)
    assert worst.pixels.dtype == np.uint8 and np.abs(worst.pixels.astype(int) - pixels).max() <= 6
    again = reader.read_crop(worst.pixels, **constraints)
    assert (again.text, again.confidence) == (worst.reading.text, worst.reading.confidence)
    assert again.text.lower() not in ("", text.lower())


def test_eval_reports_each_budget_beside_noise(tmp_path, capsys):
    for name, pixels in {"faint": faint("Harbour"), "blank": np.full((20, 40, 3), 200, np.uint8)}.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "signs.tsv").write_text("faint.png\tHARBOUR\nblank.png\tGone\nlost.png\tLost\nfaint.png\t--\n")
    flags = f"--attack 5 --attack 0 --attack-steps 8 --protocol 36 --json --report {tmp_path / 'r.html'}"
    app(["eval", str(tmp_path / "signs.tsv"), *flags.split()], standalone_mode=False)
    report, third = json.loads(capsys.readouterr().out), pytest.approx(100 / 3)
    assert report["attack"] == report["sets"]["signs"]["attack"]
    assert report["attack"]["0"]["accuracy"] == report["mean"] == third
    unharmed = {"accuracy": third, "sure_and_wrong": 0}
    assert report["attack"]["5"] == {"accuracy": 0, "sure_and_wrong": third, "noise": unharmed, "clean": unharmed}
    assert (tmp_path / "r.html").read_text().count("<figcaption>the change") == 1


def test_explain_draws_the_attacked_crop_below_the_clean_one(tmp_path, capsys):
    Image.fromarray(faint("Quay")).save(tmp_path / "quay.png")
    for name, flags in {"clean.png": [], "both.png": ["--attack", "6"]}.items():
        app(["explain", str(tmp_path / "quay.png"), "--out", str(tmp_path / name), *flags], standalone_mode=False)
    told = capsys.readouterr().err.lower()
    assert "under attack, " in told and 'under attack, "quay"' not in told
    assert Image.open(tmp_path / "both.png").height > 1.8 * Image.open(tmp_path / "clean.png").height
