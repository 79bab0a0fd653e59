"""Transformer sublayers. Each is residual, with its layer norm on the way in."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.modelzoo.configs import FEED_FORWARD, SELF_ATTENTION


def _split_heads(x: Tensor, heads: int, width: int) -> Tensor:
    return x.reshape(x.shape[0], -1, heads, width // heads).transpose(1, 2)  # batch, head, token, channel


class SelfAttention(nn.Module):
    """STRTrans's equations 3 to 8, and VST's equation 2."""

    def __init__(self, width: int, heads: int, causal: bool = False) -> None:
        super().__init__()
        self.width, self.heads, self.causal = width, heads, causal
        self.norm = nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.out(self.mix(self.qkv(self.norm(x))))

    def mix(self, joined: Tensor) -> Tensor:
        """From each token's query, key and value, side by side, to its result from every head."""
        query, key, value = (_split_heads(part, self.heads, self.width) for part in joined.split(self.width, 2))
        return self.attend(query, key, value).transpose(1, 2).flatten(2)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return F.scaled_dot_product_attention(query, key, value, is_causal=self.causal)


class CrossAttention(nn.Module):
    """Queries from the decoder; keys and values from the encoder."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Also returns where each query attends, averaged over the heads."""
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
        return x + self.down(torch.relu(self.up(self.norm(x))))


def encoder(sublayers: list[str], width: int, heads: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        *(SelfAttention(width, heads) if name == SELF_ATTENTION else FeedForward(width, hidden) for name in sublayers)
    )


def transformer(layers: int, width: int, heads: int, hidden: int) -> nn.Sequential:
    return encoder([SELF_ATTENTION, FEED_FORWARD] * layers, width, heads, hidden)
