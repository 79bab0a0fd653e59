"""Give a network's layers their quicker ways to train. Parameters, their names and the results stay as they are."""

from torch import nn

from wildread.nn.attention import FeedForward, SelfAttention
from wildread.training.accel.attention import FastFeedForward, FastSelfAttention
from wildread.training.accel.winograd import WinogradConv2d

_FAST: dict[type, type] = {nn.Conv2d: WinogradConv2d, SelfAttention: FastSelfAttention, FeedForward: FastFeedForward}


def use_training_kernels(network: nn.Module) -> None:
    for module in network.modules():
        module.__class__ = _FAST.get(type(module), type(module))
