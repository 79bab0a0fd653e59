"""CTC's loss for a CUDA graph. torch's own reads the labels' lengths on the host, so it can't be recorded."""

import torch
import torch.nn.functional as F
from torch import Tensor


def ctc_losses(frames: Tensor, targets: Tensor, lengths: Tensor) -> Tensor:
    """For each image, from log-probabilities (batch, frame, class). It is 0 where the label can't fit."""
    if frames.is_cuda:
        return by_forward_backward(frames, targets, lengths)
    columns = torch.full_like(lengths, frames.shape[1])
    return F.ctc_loss(frames.transpose(0, 1), targets, columns, lengths, reduction="none", zero_infinity=True)


def by_forward_backward(frames: Tensor, targets: Tensor, lengths: Tensor) -> Tensor:
    """float64 has the range for whole paths, once each frame is scaled to its likeliest state."""
    count, columns, _ = frames.shape
    targets = targets[:, :columns]
    states = F.pad(torch.stack([torch.zeros_like(targets), targets], 2).flatten(1), (0, 1))  # blanks around each
    logs = frames.gather(2, states[:, None].expand(-1, columns, -1))  # batch, frame, state
    with torch.no_grad():
        peaks = logs.amax(2, keepdim=True)
        emitted, size = (logs - peaks).double().exp(), states.shape[1]
        # The backward pass is the forward pass of the mirrored problem, so both run as one batch.
        states, emitted = torch.cat([states, states.flip(1)]), torch.cat([emitted, emitted.flip(1, 2)])
        starts = torch.cat([torch.zeros_like(lengths), size - 1 - 2 * lengths])
        may_jump = (states != F.pad(states, (2, 0))[:, :-2]).double()
        alpha = F.pad((torch.arange(size, device=frames.device) == starts[:, None]).double(), (2, 0))
        arrivals = []
        for chances in emitted.unbind(1):
            arrivals.append(torch.addcmul(alpha[:, 2:] + alpha[:, 1:-1], may_jump, alpha[:, :-2]))
            torch.mul(arrivals[-1], chances, out=alpha[:, 2:])
        forward, backward = torch.stack(arrivals, 1).split(count)
        paths = forward * emitted[:count] * backward.flip(1, 2)
        total = paths[:, 0].sum(1)
        shares = (paths / (total[:, None, None] + 1e-300)).float()
        losses = torch.where(total > 1e-290, -total.log().float() - peaks.sum((1, 2)), 0)
    return losses - (shares * (logs - logs.detach())).sum((1, 2))  # the second term is 0, and has the gradient
