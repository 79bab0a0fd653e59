"""The line recogniser: a small convolutional network with a CTC head, which reads a line of any length in one pass."""

from torch import Tensor, nn

from wildread.imaging.lines import LINE_HEIGHT
from wildread.modelzoo.configs import LineConfig
from wildread.nn.convnet import ResidualBlock, conv_unit


class ContextBlock(nn.Module):
    """A dilated convolution along the line, so that a letter's neighbours can show its case and its script."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.along = nn.Conv2d(width, width, (1, 3), 1, (0, dilation), (1, dilation), bias=False)
        self.norm, self.mix = nn.BatchNorm2d(width), nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(self.norm(self.along(x)).relu_())


class LineNetwork(nn.Module):
    def __init__(self, config: LineConfig) -> None:
        super().__init__()
        self.config = config
        self.stages, inputs = nn.ModuleList(), 1
        for channels, stride_y, stride_x, blocks in config.stages:
            entry = conv_unit(inputs, channels, (stride_y, stride_x), kernel=max(2 * stride_x - 1, 3))
            self.stages.append(nn.Sequential(entry, *(ResidualBlock(channels) for _ in range(blocks))))
            inputs = channels
        rows, _ = config.feature_size(LINE_HEIGHT, 1)
        self.collapse = nn.Sequential(
            nn.Conv2d(inputs, config.width, (rows, 1), bias=False), nn.BatchNorm2d(config.width), nn.ReLU(inplace=True)
        )
        self.context = nn.Sequential(*(ContextBlock(config.width, dilation) for dilation in config.dilations))
        self.norm, self.classify = nn.BatchNorm2d(config.width), nn.Conv2d(config.width, config.classes, 1)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """From prepared lines (batch, 32, width) to `frames` of log-probabilities (batch, width / 4, class)."""
        x = images[..., None].permute(0, 3, 1, 2)
        for stage in self.stages:
            x = stage(x)
        x = self.classify(self.norm(self.context(self.collapse(x))))  # batch, class, 1, frame
        return {"frames": x[:, :, 0].transpose(1, 2).float().log_softmax(2)}
