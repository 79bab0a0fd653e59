"""The detector: a small segmentation network that marks each word's shrunk core, as DBNet and FAST do."""

import torch.nn.functional as F
from torch import Tensor, nn

from wildread.modelzoo.configs import DetectorConfig
from wildread.nn.convnet import ResidualBlock, conv_unit

PIXEL_MEAN, PIXEL_SCALE = 128, 64


class _Doubling(nn.Module):
    def __init__(self, coarse: int, fine: int, channels: int) -> None:
        super().__init__()
        self.from_coarse = nn.Sequential(nn.Conv2d(coarse, fine, 1, bias=False), nn.BatchNorm2d(fine))
        self.mix = conv_unit(fine, channels)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(fine + F.interpolate(self.from_coarse(coarse), scale_factor=2.0))


class Detector(nn.Module):
    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.config = config
        widths = [3, *(channels for channels, _ in config.down)]
        self.down = nn.ModuleList(
            nn.Sequential(conv_unit(inputs, channels, (2, 2)), *(ResidualBlock(channels) for _ in range(blocks)))
            for inputs, (channels, blocks) in zip(widths, config.down, strict=False)
        )
        self.up = nn.ModuleList(map(_Doubling, [widths[-1], *config.up], widths[-2:1:-1], config.up, strict=False))
        self.classify = nn.Conv2d(config.up[-1], 4 + 3, 1)
        self.line_classify = nn.Conv2d(config.up[-1], 4 + 3, 1) if config.line_head else None

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """From uint8 (batch, height, width, 3), with sides that 32 divides, to the maps of detection/kernels.py.

        `core` (batch, height / 2, width / 2) has the log-odds of lying in a word's kernel, and `shape` is
        (batch, 3, height / 4, width / 4). `line_core` and `line_shape` are the same for lines.
        """
        # A fixed scale, as an image's own contrast would make a result depend on its tile.
        levels = [(images.permute(0, 3, 1, 2).float() - PIXEL_MEAN) / PIXEL_SCALE]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        x = levels.pop()
        for doubling in self.up:
            x = doubling(x, levels.pop())
        maps = {}
        for prefix, head in (("", self.classify), ("line_", self.line_classify)):
            if head:
                y = head(x).float()
                maps[f"{prefix}core"] = F.pixel_shuffle(y[:, :4], 2)[:, 0] - 3  # few pixels are text
                maps[f"{prefix}shape"] = y[:, 4:]
        return maps
