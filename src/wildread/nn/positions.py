"""Position codes that fit an input of any size."""

import math

import torch
from torch import Tensor, nn


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """STRTrans's equations 1 and 2: sines in the even channels, cosines in the odd."""
    rates = 10000 ** (-torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], 2).flatten(1)


def indices_along(x: Tensor, dimension: int) -> Tensor:
    return torch.arange(x.shape[dimension], device=x.device).float()


class GridPositions(nn.Module):
    """A learned code for each cell of a feature map, from its column, and its place as a share of each side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.column, self.across, self.down = (nn.Parameter(torch.randn(n, width) * 0.06) for n in (24, 12, 4))

    def forward(self, features: Tensor) -> Tensor:
        """(batch, width, rows, columns) to (batch, rows × columns, width), with positions added."""
        rows, columns = indices_along(features, 2) + 0.5, indices_along(features, 3) + 0.5
        rates = 1.5 * 0.7 ** torch.arange(12.0, device=features.device)
        harmonics = math.pi * torch.arange(1.0, 7.0, device=features.device)
        across = _waves(columns, rates) @ self.column + _waves(columns / (columns[-1] + 0.5), harmonics) @ self.across
        down = _waves(rows / (rows[-1] + 0.5), harmonics[:2]) @ self.down
        return (features.permute(0, 2, 3, 1) + (down[:, None] + across)).flatten(1, 2)


def _waves(positions: Tensor, rates: Tensor) -> Tensor:
    angles = positions[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1)
