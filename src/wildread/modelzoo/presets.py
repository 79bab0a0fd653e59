"""Named networks. A paper-size preset has nothing that its paper lacks. A compact one is a shipped model's."""

import string
from dataclasses import replace
from typing import Any

from wildread.imaging.prepare import Bucket
from wildread.modelzoo.configs import DetectorConfig, LineConfig, Stage, STRTransConfig, TPSConfig, VSTConfig
from wildread.text.alphabet import DEFAULT_CHARACTERS, EUROPEAN_CLASSES

_ALPHANUMERIC = string.digits + string.ascii_lowercase
_ANY_SHAPE = 1e6

_VST_F = VSTConfig(
    characters=_ALPHANUMERIC,
    buckets=(Bucket(48, 160, _ANY_SHAPE),),
    stages=(Stage(32, 1, 1, 0), Stage(64, 2, 2, 2), Stage(128, 1, 1, 2), Stage(256, 2, 2, 3), Stage(512, 2, 1, 3)),
    heads=8, hidden=2048, visual_layers=3, interaction_layers=3, semantic_layers=3,
)  # fmt: skip

_COMPACT: dict[str, Any] = {
    "characters": DEFAULT_CHARACTERS,
    "buckets": (
        Bucket(48, 80, 1.5), Bucket(32, 80, 2.4), Bucket(32, 112, 3.9), Bucket(32, 160, 6.2), Bucket(32, 272, 11),
    ),
    "stages": (Stage(24, 2, 2, 0), Stage(64, 2, 2, 0), Stage(64, 1, 1, 2), Stage(128, 2, 1, 3), Stage(192, 2, 1, 1)),
    "heads": 6, "hidden": 384, "ctc_head": True, "layout_head": True, "band_head": True,
}  # fmt: skip

PRESETS: dict[str, VSTConfig | STRTransConfig] = {
    "vst-f": _VST_F,
    "vst-b": replace(_VST_F, semantic_layers=0),
    "vst-compact": VSTConfig(
        **_COMPACT, visual_layers=2, interaction_layers=1, semantic_layers=1, slots_follow_width=True
    ),
    "strtrans": STRTransConfig(
        characters=_ALPHANUMERIC,
        buckets=(Bucket(32, 64, _ANY_SHAPE),),
        stages=(
            Stage(32, 1, 1, 0), Stage(32, 1, 1, 3), Stage(64, 2, 2, 4),
            Stage(128, 1, 1, 6), Stage(256, 2, 2, 6), Stage(512, 2, 1, 3),
        ),
        heads=8, hidden=2048, decoder_layers=6, tps=TPSConfig(channels=64, rows=2, columns=8),
    ),
    "strtrans-compact": STRTransConfig(**_COMPACT, decoder_layers=1, tps=TPSConfig(channels=16, rows=2, columns=6)),
}  # fmt: skip


DETECTOR = DetectorConfig(down=((16, 0), (32, 0), (48, 1), (80, 1), (112, 1)), up=(64, 40, 24))

LINES = LineConfig(
    characters=EUROPEAN_CLASSES,
    stages=(Stage(32, 4, 4, 0), Stage(32, 1, 1, 1), Stage(64, 2, 1, 2)),
    width=160,
    dilations=(1, 2, 4, 9, 1, 15),
)
