"""STRTrans (Selvam et al.): TPS++ → positions → a modified encoder → a masked decoder."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.imaging.rectify import box_fiducials
from wildread.modelzoo.configs import EARLY_STAGES, STRTransConfig, parse_sublayers
from wildread.nn.attention import CrossAttention, FeedForward, SelfAttention, encoder
from wildread.nn.convnet import ConvNet
from wildread.nn.positions import indices_along, sinusoids
from wildread.nn.recogniser import Classifier, Outputs, Recogniser
from wildread.nn.tps import TPSPlusPlus, before_warp


class PositionBranch(nn.Module):
    """Section 3.2: sinusoids, then a linear layer and a norm around a residual connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        x = x + positions
        return x + self.norm(self.linear(x))


class DecoderLayer(nn.Module):
    """The second section 3.4: masked self-attention, encoder-decoder attention, feed-forward."""

    def __init__(self, config: STRTransConfig) -> None:
        super().__init__()
        self.masked = SelfAttention(config.width, config.heads, causal=True)
        self.cross = CrossAttention(config.width, config.heads)
        self.feed_forward = FeedForward(config.width, config.hidden)

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        x, attention = self.cross(self.masked(x), memory)
        return self.feed_forward(x), attention


class Decoded(NamedTuple):
    slots: Tensor  # (batch, slot, class)
    attention: Tensor  # (batch, slot, memory token), of the last layer


class Decoder(nn.Module):
    def __init__(self, config: STRTransConfig) -> None:
        super().__init__()
        self.width = config.width
        self.embedding = nn.Embedding(config.classes, config.width)
        self.positions = PositionBranch(config.width)
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.classifier = Classifier(config.width, config.classes)

    def forward(self, memory: Tensor, tokens: Tensor) -> Decoded:
        """Slot i of the result follows from tokens 0 to i, of which the first is class 0."""
        x = self.positions(self.embedding(tokens), sinusoids(indices_along(tokens, 1), self.width))
        for layer in self.layers:
            x, attention = layer(x, memory)
        return Decoded(self.classifier(x), attention)


class STRTrans(Recogniser):
    config: STRTransConfig
    level: Tensor
    """Where a guided TPS++ should put the text."""

    def __init__(self, config: STRTransConfig) -> None:
        super().__init__(config)
        self.convnet = ConvNet(config.stages)
        early_channels = [stage.channels for stage in config.stages[:EARLY_STAGES]]
        self.tps = TPSPlusPlus(early_channels, config.tps) if config.rectify else None
        self.positions = PositionBranch(config.width)
        self.encoder = encoder(parse_sublayers(config.encoder), config.width, config.heads, config.hidden)
        self.norm = nn.LayerNorm(config.width)
        self.decoder = Decoder(config)
        self.register_buffer("level", torch.tensor(box_fiducials(0.03, 0.14, 0.97, 0.86)).float(), persistent=False)

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        maps, outputs = self.convnet.early(images), {}
        if self.tps:
            rectified, outputs["control_points"], outputs["sampling_grid"] = self.tps(maps)
            features = self.convnet.late(rectified, self.tps.warped + 1)
        else:
            features = self.convnet.late(maps[-1])
        # Half of the channels say the column and half the row, whatever the input's width.
        half = self.config.width // 2
        across, down = (sinusoids(indices_along(features, dimension), half) for dimension in (3, 2))
        places = F.pad(across, (0, half)) + F.pad(down, (half, 0))[:, None]
        memory = self.norm(self.encoder(self.positions(features.flatten(2).transpose(1, 2), places.flatten(0, 1))))
        heads = self.extra_heads(memory, features)
        if self.tps and self.band_head and self.config.tps.guided:
            heads["band"] = before_warp(heads["band"], outputs["sampling_grid"])
        return {"memory": memory} | heads | outputs

    def forward(self, images: Tensor, targets: Tensor) -> Outputs:
        outputs = self.encode(images)
        tokens = torch.cat([torch.zeros_like(targets[:, :1]), targets[:, :-1].clamp(min=0)], 1)
        slots, _ = self.decoder(outputs["memory"], tokens[:, : self.config.slots])
        guided, level = self.tps and self.config.tps.guided, self.level.expand(len(images), -1, -1, -1)
        levelled = before_warp(level, outputs["sampling_grid"]) if guided else None
        return Outputs([slots], outputs.get("frames"), outputs.get("layout"), outputs.get("band"), levelled)
