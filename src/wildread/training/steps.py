"""One step of training: gradients from some batches, then the optimisers."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor

from wildread.nn.build import Network
from wildread.nn.recogniser import Recogniser
from wildread.training.accel.cuda_graphs import CudaGraphed
from wildread.training.adversarial import Adversary
from wildread.training.recipe import Adversarial
from wildread.training.tasks.objective import AnyBatch, objective, on_device
from wildread.training.tasks.recognition.batches import Batch

_MOST_NORM = 5
Terms = dict[str, Tensor]
Optimisers = list[torch.optim.Optimizer]


class _Taught(torch.nn.Module):
    """accelerate lowers the precision of the module that it is given. Validation and export need all of it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Any:
        return self.network(*inputs)


class Stepper:
    def __init__(self, network: Network, optimisers: Optimisers, accelerator: Accelerator, attack: Adversarial) -> None:
        self.network, self.optimisers, self.accelerator = network, optimisers, accelerator
        self.model, self.objective = accelerator.prepare_model(_Taught(network)), objective(network)
        self.adversary = Adversary(network, attack, accelerator.autocast) if attack.share else None
        self.scaler = accelerator.scaler or torch.amp.GradScaler(enabled=False)
        self.finite = torch.tensor(True, device=accelerator.device)
        """Whether every gradient so far was. Asking makes the host wait for the card."""

    def __call__(self, group: Sequence[AnyBatch], rate: float) -> list[Terms]:
        """Returns each batch's losses."""
        terms = []
        for number, batch in enumerate(group, 1):
            batch = on_device(batch, self.accelerator.device)
            with nullcontext() if number == len(group) else self.accelerator.no_sync(self.model):
                terms.append(self._add_gradients(batch, 1 / len(group)))
        self._update(rate)
        return terms

    def _add_gradients(self, batch: AnyBatch, weight: float) -> Terms:
        terms = self.objective(self.model, self.adversary(batch) if self.adversary else batch)
        loss = torch.stack(list(terms.values())).sum()
        self.accelerator.backward(loss * weight)
        return {name: term.detach() for name, term in ({"loss": loss} | terms).items()}

    def _update(self, rate: float) -> None:
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MOST_NORM).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
        elif not self.scaler.is_enabled():  # in float16, an overflow only means that the scale must fall
            self.finite.fill_(False)
        self.scaler.update()
        self.network.zero_grad()


class CudaGraphStepper(Stepper):
    """The same step, from CUDA graphs: one for each bucket's gradients, and one for the optimisers."""

    def __init__(self, network: Network, optimisers: Optimisers, accelerator: Accelerator, attack: Adversarial) -> None:
        super().__init__(network, optimisers, accelerator, attack)
        self._rate, self._weight = torch.zeros((), device=accelerator.device), 1.0
        for optimiser in optimisers:
            optimiser.param_groups[0].update(lr=self._rate, capturable=True)
        self._gradients = CudaGraphed(lambda *tensors: Stepper._add_gradients(self, Batch(*tensors), self._weight))
        self._optimise = CudaGraphed(self._update_in_place)

    def _add_gradients(self, batch: AnyBatch, weight: float) -> Terms:
        self._weight = weight  # the same all through a run
        return self._gradients(*batch)

    def _update(self, rate: float) -> None:
        self._rate.fill_(rate)
        self._optimise()

    def _update_in_place(self) -> Terms:
        self.finite &= torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MOST_NORM).isfinite()
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad(set_to_none=False)
        return {}


def stepper_for(network: Network, optimisers: Optimisers, accelerator: Accelerator, attack: Adversarial) -> Stepper:
    """Loss scaling and several processes both need the host to decide things within a step."""
    alone_on_cuda = accelerator.device.type == "cuda" and accelerator.num_processes == 1
    replayable = alone_on_cuda and not accelerator.scaler and isinstance(network, Recogniser)
    return (CudaGraphStepper if replayable else Stepper)(network, optimisers, accelerator, attack)
