"""Muon (Jordan et al., 2024). torch's own takes only matrices, and always works in bfloat16, which many CPUs lack."""

from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

_MOMENTUM = 0.95


def orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum, scaled so that AdamW's rates suit it. Processes share the work."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rank, processes = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
        for group in self.param_groups:
            parameters = sorted(group["params"], key=lambda p: -p.numel() * min(len(p), p[0].numel()))
            sizes = [parameter.numel() for parameter in parameters]
            joined = parameters[0].new_zeros(sum(sizes))
            updates = joined.split(sizes)
            for number, (parameter, update) in enumerate(zip(parameters, updates, strict=True)):
                state = self.state[parameter]
                if not state:
                    state["momentum"] = torch.zeros_like(parameter)
                state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
                if number % processes == rank:
                    matrix = parameter.grad.lerp(state["momentum"], _MOMENTUM).reshape(len(parameter), -1)
                    update.view_as(matrix).copy_(orthogonalise(matrix.to(self.dtype)))
                    update.mul_(0.2 * max(matrix.shape) ** 0.5)
            if processes > 1:
                dist.all_reduce(joined)
            joined *= group["lr"]  # a tensor, under a CUDA graph
            kept = 1 - group["lr"] * group["weight_decay"]
            for parameter, update in zip(parameters, updates, strict=True):
                parameter.mul_(kept).sub_(update.view(parameter.shape))
