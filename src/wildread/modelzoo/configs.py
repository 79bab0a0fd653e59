"""Each network's settings, as `config.json` stores them under `network`. Reading needs them, and never loads torch."""

import itertools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from wildread.imaging.lines import FRAME_WIDTH
from wildread.imaging.prepare import Bucket

FEED_FORWARD, SELF_ATTENTION = "ff", "sa"
EARLY_STAGES = 3
"""The stem and the two stages after it. TPS++ reads all three, and warps one."""


class Stage(NamedTuple):
    """Of the ConvNet."""

    channels: int
    stride_y: int
    stride_x: int
    blocks: int


@dataclass(frozen=True, kw_only=True)
class Config:
    __pydantic_config__: ClassVar = {"extra": "forbid"}  # for a recipe's `model` table
    role: ClassVar[str]
    """What to call such a network in a message."""

    def to_dict(self) -> dict[str, Any]:
        """In JSON's own types."""
        return dict(json.loads(json.dumps(asdict(self))))

    def _require(self, least: int, *names: str) -> None:
        """Each is a number, or a collection with a length."""
        for name in names:
            value = getattr(self, name)
            if (value if isinstance(value, int) else len(value)) < least:
                raise ValueError(f"{name} needs {least} or more")


@dataclass(frozen=True, kw_only=True)
class ConvConfig(Config):
    """A network that reads characters from a ConvNet's features."""

    characters: str
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        self._require(1, "characters")
        self._require(EARLY_STAGES, "stages")

    @property
    def classes(self) -> int:
        return len(self.characters) + 1

    def feature_size(self, height: int, width: int) -> tuple[int, int]:
        """The rows and columns of the ConvNet's last map. Each column is one CTC frame."""
        for stage in self.stages:
            height, width = -(-height // stage.stride_y), -(-width // stage.stride_x)
        return height, width


def frames_needed(text: str) -> int:
    """CTC needs a frame a character, and a blank between twins."""
    return len(text) + sum(a == b for a, b in itertools.pairwise(text))


@dataclass(frozen=True, kw_only=True)
class RecogniserConfig(ConvConfig):
    """What the two papers' networks have in common."""

    role = "recogniser"
    buckets: tuple[Bucket, ...]
    heads: int
    hidden: int
    """The width inside a feed-forward sublayer."""
    slots: int = 26
    """The paper's head reads one character fewer than this, and an end mark."""
    ctc_head: bool = False
    layout_head: bool = False
    band_head: bool = False
    space_between_rows: bool = True
    """How its labels join two rows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "buckets", "heads", "hidden", "slots")
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads don't divide a width of {self.width}")

    @property
    def width(self) -> int:
        """Of every transformer."""
        return self.stages[-1].channels

    def columns(self, bucket: Bucket) -> int:
        return self.feature_size(bucket.height, bucket.width)[1]

    def capacity(self, bucket: Bucket) -> int:
        """How many characters the paper's head can read from an input of this size."""
        return self.slots - 1

    def fits(self, text: str, bucket: Bucket) -> bool:
        """Whether a label is short enough to be learnt from an input of this size."""
        return frames_needed(text) <= self.columns(bucket) if self.ctc_head else len(text) <= self.capacity(bucket)


@dataclass(frozen=True, kw_only=True)
class VSTConfig(RecogniserConfig):
    """Each row of the paper's Table 1 is a choice of `aligner`, layer counts and `read_from`."""

    network: Literal["vst"] = "vst"
    visual_layers: int
    aligner: bool = True
    interaction_layers: int
    semantic_layers: int
    """0 makes VST-B."""
    read_from: Literal["secondary", "visual"] = "visual"
    """Which of its two outputs VST-B reads."""
    slots_follow_width: bool = False
    """Give a narrow input fewer slots than `slots`, since it can't hold as many characters."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0, "visual_layers", "interaction_layers", "semantic_layers")
        if self.semantic_layers and not self.interaction_layers:
            raise ValueError("semantic_layers needs interaction_layers")
        if not self.aligner and (self.interaction_layers or not self.ctc_head):
            raise ValueError("without the aligner, set interaction_layers = 0 and ctc_head = true")

    def slots_for(self, columns: int) -> int:
        return columns // 2 + 4 if self.slots_follow_width else self.slots

    def capacity(self, bucket: Bucket) -> int:
        return min(self.slots_for(self.columns(bucket)), self.slots) - 1 if self.aligner else 0


@dataclass(frozen=True, kw_only=True)
class TPSConfig(Config):
    channels: int = 64
    rows: int = 2
    columns: int = 16
    """Of control points. The maps inside are 8 times as high and 4 times as wide."""
    warps_stem: bool = False
    """Warp the first early map, not the last, and run the stages after it again.

    Where a stroke is one cell wide, reading between two cells blurs it so much that no sideways move pays.
    """
    guided: bool = False
    """Teach the warp to level the text's known band, and carry the band head's points back through it.

    Otherwise the reading loss alone teaches it, and the band's loss holds it still.
    """

    def __post_init__(self) -> None:
        self._require(1, "channels", "rows", "columns")


@dataclass(frozen=True, kw_only=True)
class STRTransConfig(RecogniserConfig):
    network: Literal["strtrans"] = "strtrans"
    rectify: bool = True
    """Whether TPS++ is there. Train without it first, then go on from that model with it."""
    tps: TPSConfig = TPSConfig()
    encoder: str = "sa+sa-ff+sa-ff"
    """A layout as in the paper's Table 1. This one is equations 9 to 13."""
    decoder_layers: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "decoder_layers")
        parse_sublayers(self.encoder)


def parse_sublayers(layout: str) -> list[str]:
    """The sublayers of an encoder written as in STRTrans's Table 1, such as `sa+sa-ff+sa-ff`."""
    sublayers = [name.strip() for name in layout.lower().replace("+", "-").split("-")]
    if not set(sublayers) <= {SELF_ATTENTION, FEED_FORWARD}:
        raise ValueError(f"{layout!r} is no encoder layout; write one like 'sa+sa-ff+sa-ff'")
    return sublayers


@dataclass(frozen=True, kw_only=True)
class DetectorConfig(Config):
    role = "detector"
    network: Literal["detector"] = "detector"
    down: tuple[tuple[int, int], ...]
    """For each halving of the image, its channels and its residual blocks."""
    up: tuple[int, ...]
    """The channels of each doubling, back to a quarter of the image's size."""
    line_head: bool = False
    """Whether it finds lines as well as words."""
    whole_boxes: bool = False
    """Whether what it finds is one labelled box, such as a number plate, which is not to be split at its spaces."""

    def __post_init__(self) -> None:
        if not 3 <= len(self.down) <= 5 or len(self.up) != len(self.down) - 2:
            raise ValueError("down needs 3 to 5 entries, and up two fewer")
        if min(*self.up, *(channels for channels, _ in self.down)) < 1:
            raise ValueError("down and up need 1 channel or more")


@dataclass(frozen=True, kw_only=True)
class LineConfig(ConvConfig):
    """The line recogniser. Its stages must make a frame of every four columns."""

    role = "line recogniser"
    network: Literal["lines"] = "lines"
    width: int
    dilations: tuple[int, ...]
    """One for each block along the line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, "width", "dilations")
        if self.feature_size(1, 1024)[1] != 1024 // FRAME_WIDTH:
            raise ValueError(f"the stages' strides across must multiply to {FRAME_WIDTH}")


NetworkConfig = VSTConfig | STRTransConfig | DetectorConfig | LineConfig
CONFIGS: dict[str, type[NetworkConfig]] = {
    "vst": VSTConfig,
    "strtrans": STRTransConfig,
    "detector": DetectorConfig,
    "lines": LineConfig,
}
_NESTED: dict[str, Any] = {
    "buckets": lambda rows: tuple(Bucket(*row) for row in rows),
    "stages": lambda rows: tuple(Stage(*row) for row in rows),
    "down": lambda rows: tuple(map(tuple, rows)),
    "up": tuple,
    "dilations": tuple,
    "tps": lambda settings: TPSConfig(**settings),
}


def parse_config(settings: Mapping[str, Any]) -> NetworkConfig:
    """The inverse of `to_dict`. Other settings raise KeyError, TypeError or ValueError."""
    return CONFIGS[settings["network"]](**{k: _NESTED[k](v) if k in _NESTED else v for k, v in settings.items()})
