"""Linear layers as a GPU trains them quickest.

At these widths, torch takes longer over the gradients of a norm's scale and of a bias than over the products.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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


def as_stream(x: Tensor) -> Tensor:
    """A residual stream, which in half precision needs no cast at each sublayer."""
    return x.to(torch.get_autocast_dtype("cuda")) if _in_half_on_a_gpu(x) else x


def project(x: Tensor, linear: nn.Linear, norm: nn.LayerNorm | None = None) -> Tensor:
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
