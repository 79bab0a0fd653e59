import torch

from wildread.modelzoo.configs import TPSConfig
from wildread.nn.tps import MSFA, ThinPlateSpline, TPSPlusPlus, cell_centres, warp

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
