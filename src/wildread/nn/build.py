"""The network that a config describes."""

from typing import overload

from wildread.modelzoo.configs import (
    DetectorConfig,
    LineConfig,
    NetworkConfig,
    RecogniserConfig,
    STRTransConfig,
    VSTConfig,
)
from wildread.nn.detector import Detector
from wildread.nn.lines import LineNetwork
from wildread.nn.recogniser import Recogniser
from wildread.nn.strtrans import STRTrans
from wildread.nn.vst import VST

Network = Recogniser | Detector | LineNetwork
_NETWORKS = {VSTConfig: VST, STRTransConfig: STRTrans, DetectorConfig: Detector, LineConfig: LineNetwork}


@overload
def build(config: RecogniserConfig) -> Recogniser: ...
@overload
def build(config: DetectorConfig) -> Detector: ...
@overload
def build(config: LineConfig) -> LineNetwork: ...
def build(config: RecogniserConfig | NetworkConfig) -> Network:
    return _NETWORKS[type(config)](config)
