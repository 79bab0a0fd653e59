from dataclasses import replace

import torch

from wildread.modelzoo.configs import TPSConfig
from wildread.modelzoo.presets import PRESETS
from wildread.nn.build import build
from wildread.nn.tps import MSFA, ThinPlateSpline, TPSPlusPlus, before_warp, cell_centres, warp

MAPS = [
    torch.randn(2, c, h, w, generator=torch.manual_seed(0)) for c, h, w in ((32, 32, 128), (32, 32, 128), (64, 16, 64))
]


def test_feature_sizes_are_the_authors():
    encoded, decoded = MSFA([32, 32, 64], TPSConfig())(MAPS)
    assert encoded.shape == (2, 64, 2, 16)
    assert decoded.shape == (2, 64, 16, 64)


def test_zero_offsets_give_the_identity():
    rectified, points, _ = TPSPlusPlus([32, 32, 64], TPSConfig())(MAPS)
    assert torch.allclose(rectified, MAPS[-1], atol=1e-4)
    assert torch.equal(points[0], cell_centres(torch.arange(2), torch.arange(16)))


def test_a_known_arc_comes_out_straight():
    def arc(x):
        return 0.6 * x**2 - 0.3

    x, y = cell_centres(torch.arange(64), torch.arange(128)).T.reshape(2, 64, 128)
    stroke = torch.exp(-(((y - arc(x)) / 0.08) ** 2))[None, None]
    spline = ThinPlateSpline(2, 16)
    offsets = torch.stack([torch.zeros(32), arc(spline.anchors[:, 0])], 1)[None]
    straight = warp(stroke, spline(offsets, torch.zeros(1, 32, 64, 128)))

    def heights(image):
        return (image[0, 0] * y).sum(0) / image[0, 0].sum(0)

    assert heights(stroke).std() > 0.15
    assert heights(straight).std() < 0.025


def test_scores_scale_each_radial_term_by_one_and_half_a():
    spline, offsets = ThinPlateSpline(2, 4), torch.randn(1, 8, 2, generator=torch.manual_seed(1)) * 0.1
    affine, plain, boosted = (spline(offsets, torch.full((1, 8, 6, 10), a)) for a in (-2.0, 0.0, 1.0))
    assert (plain - affine).abs().max() > 0.01
    assert torch.allclose(boosted - affine, 1.5 * (plain - affine), atol=1e-5)


def test_a_point_is_carried_back_to_where_its_feature_was():
    spline, offsets = ThinPlateSpline(2, 4), torch.randn(1, 8, 2, generator=torch.manual_seed(1)) * 0.05
    grid = spline(offsets, torch.zeros(1, 8, 16, 40))
    places = (cell_centres(torch.arange(16), torch.arange(40)).T.reshape(1, 2, 16, 40) + 1) / 2
    band = 0.2 + 0.6 * torch.rand(1, 7, 2, 2)
    assert torch.allclose(
        before_warp(band, grid), warp(warp(places, grid), 2 * band - 1).permute(0, 2, 3, 1), atol=1e-3
    )


def test_a_guided_warp_of_the_stem_starts_as_the_plain_one_and_carries_its_bands():
    config = PRESETS["strtrans-compact"]
    plain, guided = (build(replace(config, tps=replace(config.tps, warps_stem=on, guided=on))) for on in (False, True))
    guided.load_state_dict(plain.state_dict())
    inputs = torch.randint(256, (1, 32, 80, 3), generator=torch.manual_seed(0)), torch.zeros(1, 3, dtype=torch.long)
    before, still = plain.eval()(*inputs), guided.eval()(*inputs)
    assert before.levelled is None and torch.allclose(before.frames, still.frames, atol=1e-3)
    guided.tps.aipe.offset.bias.data[0] = 0.2
    moved, shift = guided(*inputs), torch.tensor([0.1, 0])
    assert torch.allclose(moved.levelled, still.levelled + shift, atol=1e-4)
    assert torch.allclose(moved.band, still.band + shift, atol=1e-4)
