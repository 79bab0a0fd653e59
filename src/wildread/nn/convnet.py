"""The ResNet-like ConvNet that both recognisers share (VST's module C)."""

import torch
from torch import Tensor, nn

from wildread.modelzoo.configs import EARLY_STAGES, Stage


def conv_unit(inputs: int, outputs: int, stride: tuple[int, int] = (1, 1), kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = conv_unit(channels, channels)
        self.second = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        nn.init.constant_(self.norm.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.norm(self.second(self.first(x))))


def standardise(images: Tensor) -> Tensor:
    """uint8 (batch, height, width, 3) to float (batch, 3, height, width), each image at unit contrast."""
    x = images.permute(0, 3, 1, 2).float()
    x = x - x.mean((2, 3), keepdim=True)
    return x / ((x * x).mean((1, 2, 3), keepdim=True).sqrt() + 3)


class ConvNet(nn.Module):
    def __init__(self, stages: tuple[Stage, ...]) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        inputs = 3
        for channels, stride_y, stride_x, blocks in stages:
            unchanged = (channels, stride_y, stride_x) == (inputs, 1, 1)
            entry = [] if unchanged else [conv_unit(inputs, channels, (stride_y, stride_x))]
            self.stages.append(nn.Sequential(*entry, *(ResidualBlock(channels) for _ in range(blocks))))
            inputs = channels

    def early(self, images: Tensor) -> list[Tensor]:
        maps = [standardise(images)]
        for stage in self.stages[:EARLY_STAGES]:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def late(self, x: Tensor, first: int = EARLY_STAGES) -> Tensor:
        for stage in self.stages[first:]:
            x = stage(x)
        return x

    def forward(self, images: Tensor) -> Tensor:
        return self.late(self.early(images)[-1])
