"""Which optimiser moves which parameter, and at what rate."""

import torch
from torch import nn

from wildread.training.muon import Muon
from wildread.training.recipe import OptimiserSettings


def make_optimisers(
    network: nn.Module, settings: OptimiserSettings, dtype: torch.dtype = torch.float32
) -> list[torch.optim.Optimizer]:
    """Muon orthogonalises in `dtype`."""
    rate, decay = settings.rate, settings.weight_decay
    if settings.name == "adam":
        return [torch.optim.Adam(network.parameters(), rate, weight_decay=decay)]
    # Muon suits the weights inside a network, but not those that touch pixels, classes or places.
    hidden = [
        module.weight
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear | nn.Conv2d)
        and module.weight.requires_grad
        and min(module.weight.shape[:2]) > 3
        and not name.endswith("classify")
    ]
    taken = set(hidden)
    others = [parameter for parameter in network.parameters() if parameter not in taken]
    first = (
        Muon(hidden, rate, decay, dtype)
        if settings.name == "muon"
        else torch.optim.AdamW(hidden, rate, weight_decay=decay)
    )
    return [first, torch.optim.AdamW(others, rate, (0.9, 0.98), weight_decay=0, fused=True)]


def rate_at(settings: OptimiserSettings, step: int, progress: float) -> float:
    """Warm up, hold, then fall in a line to zero at the end of the budget."""
    warm = (step + 1) / (settings.warmup_steps + 1)
    fall = (1 - progress) / settings.decay_share if settings.decay_share else 1
    return settings.rate * max(min(warm, fall, 1), 0)
