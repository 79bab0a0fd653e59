"""The Visual-Semantic Transformer (Diao et al., 2022): C → V → A1 → I → A2 → S."""

import torch
from torch import Tensor, nn

from wildread.modelzoo.configs import VSTConfig
from wildread.nn.attention import transformer
from wildread.nn.convnet import ConvNet
from wildread.nn.positions import GridPositions
from wildread.nn.recogniser import Classifier, Outputs, Recogniser, as_maps


class Alignment(nn.Module):
    """Module A, equation 1: S = softmax(QVᵀ)V, with one learned query a character slot."""

    def __init__(self, slots: int, width: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(slots, width) * 0.08)
        self.norm = nn.LayerNorm(width)

    def forward(self, visual: Tensor, slots: int) -> tuple[Tensor, Tensor]:
        visual = self.norm(visual)
        attention = (visual @ self.queries[:slots].T).transpose(1, 2).softmax(2)  # batch, slot, token
        return attention @ visual, attention


class Interaction(nn.Module):
    """Module I, equation 2: one transformer over the semantic and the visual tokens together."""

    def __init__(self, config: VSTConfig) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.randn(config.slots, config.width) * 0.1)
        self.layers = transformer(config.interaction_layers, config.width, config.heads, config.hidden)

    def forward(self, semantic: Tensor, visual: Tensor) -> tuple[Tensor, Tensor]:
        slots = semantic.shape[1]
        mixed = self.layers(torch.cat([semantic + self.places[:slots], visual], 1))
        return mixed[:, :slots], mixed[:, slots:]


class Semantic(nn.Module):
    """Module S: fuses the two semantic streams, then joins slot i of both."""

    def __init__(self, config: VSTConfig) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.randn(2, config.slots, config.width) * 0.1)
        self.layers = transformer(config.semantic_layers, config.width, config.heads, config.hidden)

    def forward(self, secondary: Tensor, visually: Tensor) -> Tensor:
        slots = secondary.shape[1]
        fused = self.layers(torch.cat([secondary + self.places[0, :slots], visually + self.places[1, :slots]], 1))
        return torch.cat([fused[:, :slots], fused[:, slots:]], 2)


class VST(Recogniser):
    config: VSTConfig

    def __init__(self, config: VSTConfig) -> None:
        super().__init__(config)
        self.convnet = ConvNet(config.stages)
        self.positions = GridPositions(config.width)
        self.visual = transformer(config.visual_layers, config.width, config.heads, config.hidden)
        self.alignment = Alignment(config.slots, config.width) if config.aligner else None  # both A1 and A2
        self.interaction = Interaction(config) if config.interaction_layers else None
        self.semantic = Semantic(config) if config.semantic_layers else None
        widths = [config.width] * (2 if self.interaction else 1 if self.alignment else 0)
        widths += [2 * config.width] if self.semantic else []
        self.classifiers = nn.ModuleList(Classifier(width, config.classes) for width in widths)

    def _streams(self, images: Tensor) -> tuple[list[Tensor], dict[str, Tensor]]:
        """The semantic features that are supervised, the one to read last; and all other outputs."""
        features = self.convnet(images)
        visual = self.visual(self.positions(features))
        streams, maps = [], {}
        if self.alignment:
            slots = self.config.slots_for(features.shape[3])
            primary, maps["primary_attention"] = self.alignment(visual, slots)
            streams = [primary]
            if self.interaction:
                secondary, visual = self.interaction(primary, visual)
                visually, maps["secondary_attention"] = self.alignment(visual, slots)
                streams = [secondary, visually] if self.config.read_from == "visual" else [visually, secondary]
                if self.semantic:
                    streams.append(self.semantic(secondary, visually))
        maps = {name: as_maps(attention, features) for name, attention in maps.items()}
        return streams, self.extra_heads(visual, features) | maps

    def forward(self, images: Tensor, targets: Tensor) -> Outputs:
        streams, extras = self._streams(images)
        slots = [classify(stream) for classify, stream in zip(self.classifiers, streams, strict=True)]
        return Outputs(slots, extras.get("frames"), extras.get("layout"), extras.get("band"))

    def encode(self, images: Tensor) -> dict[str, Tensor]:
        streams, extras = self._streams(images)
        return ({"slots": self.classifiers[-1](streams[-1])} if streams else {}) | extras
