"""3×3 convolutions by Winograd's F(4×4, 3×3) (Lavin and Gray, 2016), which halves their time in training on a CPU."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _both_ways(rows: list[list[float]]) -> Tensor:
    return torch.kron(matrix := torch.tensor(rows, dtype=torch.float32), matrix)


_INPUT = _both_ways([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
])  # fmt: skip
_KERNEL = _both_ways([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24**2
_OUTPUT = _both_ways([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
_LEAST_CHANNELS, _LEAST_CELLS = 48, 1000
"""With fewer, the transforms cost more than they save."""


class _Winograd(torch.autograd.Function):
    """For (batch, height, width, channel), with sides that 4 divides."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        batch, height, width, inputs = x.shape
        tiles = F.pad(x, (0, 0, 1, 1, 1, 1)).unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        tiles = (_INPUT @ tiles.reshape(36, -1)).view(36, -1, inputs)
        kernels = (_KERNEL @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(36, -1, inputs)
        context.save_for_backward(tiles, kernels)
        y = (_OUTPUT @ (tiles @ kernels.mT).view(36, -1)).view(4, 4, batch, height // 4, width // 4, -1)
        return y.permute(2, 3, 0, 4, 1, 5).reshape(batch, height, width, -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (tiles, kernels), (batch, height, width, outputs) = context.saved_tensors, gradient.shape
        rows, columns = height // 4, width // 4
        y = gradient.reshape(batch, rows, 4, columns, 4, outputs).permute(2, 4, 0, 1, 3, 5)
        y = (_OUTPUT.T @ y.reshape(16, -1)).view(36, -1, outputs)
        weight = (_KERNEL.T @ (y.mT @ tiles).view(36, -1)).view(3, 3, outputs, -1).permute(2, 3, 0, 1)
        parts = (_INPUT.T @ (y @ kernels).view(36, -1)).view(6, 6, batch, rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
        x = gradient.new_zeros(batch, rows + 1, 4, columns + 1, 4, parts.shape[-1])
        x[:, :-1, :, :-1] = parts[:, :, :4, :, :4]  # a tile reaches two cells into the next, each way
        x[:, 1:, :2, :-1] += parts[:, :, 4:, :, :4]
        x[:, :-1, :, 1:, :2] += parts[:, :, :4, :, 4:]
        x[:, 1:, :2, 1:, :2] += parts[:, :, 4:, :, 4:]
        return x.view(batch, height + 4, width + 4, -1)[:, 1 : height + 1, 1 : width + 1], weight


class WinogradConv2d(nn.Conv2d):
    """A plain convolution. Only the way that it is worked out differs, and only where that pays."""

    def forward(self, x: Tensor) -> Tensor:
        form = self.kernel_size, self.stride, self.padding, self.dilation, self.groups, self.bias
        suits = self.training and x.is_cpu and form == ((3, 3), (1, 1), (1, 1), (1, 1), 1, None)
        pays = suits and x.shape[1] >= _LEAST_CHANNELS and x[:, 0].numel() >= _LEAST_CELLS
        if not pays or torch.is_autocast_enabled("cpu"):  # the transforms need float32's digits
            return super().forward(x)
        (height, width), x = x.shape[2:], x.permute(0, 2, 3, 1)
        if height % 4 or width % 4:
            y = _Winograd.apply(F.pad(x, (0, 0, 0, -width % 4, 0, -height % 4)), self.weight)
            return y[:, :height, :width].contiguous().permute(0, 3, 1, 2)
        return _Winograd.apply(x, self.weight).permute(0, 3, 1, 2)
