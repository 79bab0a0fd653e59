"""Transformer sublayers as they train quickest in half precision.

At these widths, a GPU takes longer over the gradients of a norm's scale and of a bias than over the products.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wildread.nn.attention import FeedForward, SelfAttention


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return F.linear(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (x, weight), rows = context.saved_tensors, gradient.flatten(0, -2)
        summed = rows.new_ones(8, len(rows)) @ rows  # eight, as tensor cores take no fewer
        return (rows @ weight).view(x.shape), rows.T @ x.flatten(0, -2), summed[0]


def _in_half_on_a_gpu(x: Tensor) -> bool:
    return x.is_cuda and torch.is_autocast_enabled("cuda")


class FastSelfAttention(SelfAttention):
    def forward(self, x: Tensor) -> Tensor:
        if _in_half_on_a_gpu(x):  # the residual stream then needs no cast at each sublayer
            x = x.to(torch.get_autocast_dtype("cuda"))
        return x + _project(self.mix(_project(x, self.qkv, self.norm)), self.out)

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if not (query.is_cpu and query.dtype == torch.bfloat16):
            return super().attend(query, key, value)
        # Here torch's own kernel takes six times as long.
        scores = query * query.shape[3] ** -0.5 @ key.mT
        if self.causal:
            scores = scores + scores.new_full(scores.shape[2:], -torch.inf).triu(1)
        return scores.softmax(3) @ value


class FastFeedForward(FeedForward):
    def forward(self, x: Tensor) -> Tensor:
        return x + _project(torch.relu(_project(x, self.up, self.norm)), self.down)


def _project(x: Tensor, linear: nn.Linear, norm: nn.LayerNorm | None = None) -> Tensor:
    """`linear(norm(x))`."""
    if not _in_half_on_a_gpu(x):
        return linear(norm(x) if norm else x)
    with torch.autocast("cuda", enabled=False):
        return folded(x.to(torch.get_autocast_dtype("cuda")), linear, norm)


def folded(x: Tensor, linear: nn.Linear, norm: nn.LayerNorm | None) -> Tensor:
    """With the norm's scale and shift moved into the weights, and in the precision of `x`."""
    weight: Tensor = linear.weight
    bias: Tensor = linear.bias
    if norm:
        x = F.layer_norm(x, norm.normalized_shape, eps=norm.eps)
        weight, bias = weight * norm.weight, torch.addmv(bias, weight, norm.bias)
    return _Linear.apply(x, weight.to(x.dtype), bias.to(x.dtype))
