"""Transformer sublayers. Each is residual, with its layer norm on the way in."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.modelzoo.configs import FEED_FORWARD, SELF_ATTENTION
from wildread.nn.linear import as_stream, project


def _split_heads(x: Tensor, heads: int, width: int) -> Tensor:
    return x.reshape(x.shape[0], -1, heads, width // heads).transpose(1, 2)  # batch, head, token, channel


def _attend(query: Tensor, key: Tensor, value: Tensor, causal: bool) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(query, key, value, is_causal=causal)
    # Here torch's own kernel takes six times as long.
    scores = query * query.shape[3] ** -0.5 @ key.mT
    if causal:
        scores = scores + scores.new_full(scores.shape[2:], -torch.inf).triu(1)
    return scores.softmax(3) @ value


class SelfAttention(nn.Module):
    """STRTrans's equations 3 to 8, and VST's equation 2."""

    def __init__(self, width: int, heads: int, causal: bool = False) -> None:
        super().__init__()
        self.width, self.heads, self.causal = width, heads, causal
        self.norm = nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        joined = project(x := as_stream(x), self.qkv, self.norm)
        query, key, value = (_split_heads(part, self.heads, self.width) for part in joined.split(self.width, 2))
        mixed = _attend(query, key, value, self.causal)
        return x + project(mixed.transpose(1, 2).reshape(x.shape), self.out)


class CrossAttention(nn.Module):
    """Queries from the decoder; keys and values from the encoder."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns where each query looked, averaged over the heads."""
        query = _split_heads(self.query(self.norm(x)), self.heads, self.width)
        key, value = _split_heads(self.key_value(memory), 2 * self.heads, 2 * self.width).split(self.heads, 1)
        weights = torch.softmax(query @ key.transpose(2, 3) * (self.width // self.heads) ** -0.5, 3)
        return x + self.out((weights @ value).transpose(1, 2).reshape(x.shape)), weights.mean(1)


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + project(torch.relu(project(x, self.up, self.norm)), self.down)


def encoder(sublayers: list[str], width: int, heads: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        *(SelfAttention(width, heads) if name == SELF_ATTENTION else FeedForward(width, hidden) for name in sublayers)
    )


def transformer(layers: int, width: int, heads: int, hidden: int) -> nn.Sequential:
    return encoder([SELF_ATTENTION, FEED_FORWARD] * layers, width, heads, hidden)
