"""TPS++ (Zheng et al., 2023), STRTrans's section 3.1: rectifies ConvNet features, not pixels.

Every coordinate here is an (x, y) from -1 to 1, between the outer edges of the map.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.modelzoo.configs import TPSConfig
from wildread.nn.convnet import conv_unit
from wildread.nn.positions import indices_along


def _resized(x: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(x, size, mode="bilinear")


def cell_centres(rows: Tensor, columns: Tensor) -> Tensor:
    """(rows × columns, 2), from the indices of each."""
    y, x = ((2 * i + 1) / (i[-1] + 1) - 1 for i in (rows, columns))
    return torch.stack([x + 0 * y[:, None], y[:, None] + 0 * x], 2).flatten(0, 1)


class ChannelSpatialAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 4, 4)
        self.channel = nn.Sequential(nn.Linear(channels, hidden), nn.LeakyReLU(), nn.Linear(hidden, channels))
        self.spatial = nn.Conv2d(2, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x = x * (self.channel(x.mean((2, 3))) + self.channel(x.amax((2, 3)))).sigmoid()[:, :, None, None]
        return x * self.spatial(torch.stack([x.mean(1), x.amax(1)], 1)).sigmoid()


class MSFA(nn.Module):
    """Multi-scale feature aggregation (3.1.1): the encoded F_e and the decoded F_d."""

    def __init__(self, inputs: list[int], config: TPSConfig) -> None:
        super().__init__()
        width, self.size = config.channels, (8 * config.rows, 4 * config.columns)
        self.match = nn.ModuleList(conv_unit(channels, width, kernel=1) for channels in inputs)
        strides = [(1, 1), (2, 2), (2, 2), (2, 1)]
        self.down = nn.ModuleList(
            conv_unit(width if step else len(inputs) * width, width, stride) for step, stride in enumerate(strides)
        )
        self.attend = ChannelSpatialAttention(width)
        self.up = nn.ModuleList(conv_unit(width, width) for _ in strides)

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        x = torch.cat([match(_resized(m, self.size)) for match, m in zip(self.match, maps, strict=True)], 1)
        levels = []
        for down in self.down:
            levels.append(x := down(x))
        encoded = levels.pop()
        x = self.attend(encoded)
        for up in self.up[:-1]:
            skip = levels.pop()
            x = up(F.interpolate(x, skip.shape[2:])) + skip
        return encoded, self.up[-1](x)


class GatedAttention(nn.Module):
    """The dynamic gated-attention block: F_e decides which rows and columns of F_d matter."""

    def __init__(self, config: TPSConfig) -> None:
        super().__init__()
        points, rows, columns = config.rows * config.columns, 8 * config.rows, 4 * config.columns
        self.rows, self.columns = nn.Linear(rows + points, rows + 1), nn.Linear(columns + points, columns + 1)
        self.out = nn.Conv2d(config.channels, config.channels, 1)

    def forward(self, decoded: Tensor, points: Tensor) -> Tensor:
        def gate(layer: nn.Module, profile: Tensor) -> Tensor:
            scores = layer(torch.cat([profile, points], 2))  # batch, channel, place + 1
            return scores[..., :-1].softmax(2) * scores[..., -1:]

        rows, columns = gate(self.rows, decoded.mean(3)), gate(self.columns, decoded.mean(2))
        return decoded + self.out(decoded * (rows[..., None] + columns[:, :, None]))


class AIPE(nn.Module):
    """Attention-incorporated parameter estimation (3.1.2): control point offsets, and scores A."""

    def __init__(self, config: TPSConfig) -> None:
        super().__init__()
        self.width = width = config.channels
        self.hidden, self.offset = nn.Linear(width, width), nn.Linear(width, 2)
        nn.init.zeros_(self.offset.weight)
        nn.init.zeros_(self.offset.bias)
        self.gated = GatedAttention(config)

    def forward(self, encoded: Tensor, decoded: Tensor) -> tuple[Tensor, Tensor]:
        points = encoded.flatten(2)  # batch, channel, point
        offsets = self.offset(torch.relu(self.hidden(points.transpose(1, 2))))
        gated = self.gated(decoded, points)
        scores = torch.tanh(points.transpose(1, 2) @ gated.flatten(2) * self.width**-0.5)  # A = tanh(F_d·F_e/√D)
        return offsets, scores.reshape(scores.shape[0], -1, *decoded.shape[2:])  # batch, point, y, x


class ThinPlateSpline(nn.Module):
    """Says where to read each output cell, given where each control point should be read."""

    anchors: Tensor
    solver: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("anchors", cell_centres(torch.arange(rows), torch.arange(columns)), persistent=False)
        anchors = self.anchors.double()
        affine = F.pad(anchors, (1, 0), value=1)
        system = torch.cat([torch.cat([_radial(anchors, anchors), affine], 1), F.pad(affine.T, (0, 3))])
        self.register_buffer("solver", torch.linalg.pinv(system)[:, : len(anchors)].float(), persistent=False)

    def forward(self, offsets: Tensor, scores: Tensor) -> Tensor:
        """Offsets (batch, point, 2) and scores (batch, point, y, x) to a grid (batch, y, x, 2)."""
        cells = cell_centres(indices_along(scores, 2), indices_along(scores, 3))
        weights = self.solver @ offsets  # the spline is linear, so the identity needn't pass through it
        radial = _radial(cells, self.anchors) * (1 + scores.flatten(2).transpose(1, 2) / 2)
        moved = cells + radial @ weights[:, :-3] + weights[:, -3:-2] + cells @ weights[:, -2:]
        return moved.reshape(-1, scores.shape[2], scores.shape[3], 2)


def _radial(points: Tensor, anchors: Tensor) -> Tensor:
    squared = (points[:, None] - anchors).square().sum(2)
    return squared * torch.log(squared + 1e-9) / 2  # r² ln r


def warp(features: Tensor, grid: Tensor) -> Tensor:
    return F.grid_sample(features, grid, padding_mode="border", align_corners=False)


def _stretched(x: Tensor, like: Tensor) -> Tensor:
    """A bilinear resize. ONNX Runtime can't load a Resize to a size that varies, within a SequenceMap."""
    cells = cell_centres(indices_along(like, 2), indices_along(like, 3))
    return warp(x, cells.reshape(1, like.shape[2], like.shape[3], 2).expand(x.shape[0], -1, -1, -1))


def before_warp(band: Tensor, grid: Tensor) -> Tensor:
    """Where fiducial points (batch, pair, 2, 2) on a warped map lay before the warp. These run from 0 to 1."""
    cells = cell_centres(indices_along(grid, 1), indices_along(grid, 2))
    moves = (grid.flatten(1, 2) - cells).reshape(grid.shape).permute(0, 3, 1, 2)
    return band + warp(moves, 2 * band - 1).permute(0, 2, 3, 1) / 2


class TPSPlusPlus(nn.Module):
    def __init__(self, inputs: list[int], config: TPSConfig) -> None:
        super().__init__()
        self.msfa, self.aipe = MSFA(inputs, config), AIPE(config)
        self.spline = ThinPlateSpline(config.rows, config.columns)
        self.warped = 0 if config.warps_stem else len(inputs) - 1

    def forward(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """One of the maps rectified, the control points, and the grid that it was read at."""
        offsets, scores = self.aipe(*self.msfa(maps))
        with torch.autocast(offsets.device.type, enabled=False):  # half precision is too coarse for places
            offsets, scores = offsets.float(), _stretched(scores.float(), maps[self.warped])
            grid = self.spline(offsets, scores)
            return warp(maps[self.warped].float(), grid), self.spline.anchors + offsets, grid
