"""The network that is tuned: the starting one with room for new characters, and held near its start."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from rapidfuzz.distance import Levenshtein
from torch import nn

from wildread.data.sample import Sample
from wildread.imaging.crop import Crop
from wildread.modelzoo.folder import ModelFolder
from wildread.nn.build import Network
from wildread.nn.lines import LineNetwork
from wildread.nn.recogniser import Recogniser
from wildread.recognition.model import CtcModel
from wildread.text.ctc import best_path
from wildread.training.start import has_a_row_a_class, start_as_twins, take_weights

_EXAMPLES, _HASTE = 5, 15
_UNTHINKABLE = 20.0
"""In nats: how far a teacher holds back the characters that it was never taught."""


def lookalikes(new_characters: str, samples: Sequence[Sample], model: CtcModel) -> dict[str, str]:
    """For each new character, what the starting model most often reads in its place, if anything."""
    seen: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for image, label, *_ in samples:
        label = model.alphabet.spell(label)
        if wanting := [c for c in set(label) if c in new_characters and seen[c] < _EXAMPLES]:
            seen.update(wanting)
            reading = model.alphabet.decode(best_path(model.run([Crop.whole(image)])[0].frames)[0])
            edits = Levenshtein.editops(label, reading)
            pairs.update((label[edit.src_pos], reading[edit.dest_pos]) for edit in edits if edit.tag == "replace")
    return {new: known for (new, known), _ in reversed(pairs.most_common()) if new in new_characters}


def extend_alphabet(network: Recogniser | LineNetwork, base: ModelFolder, twins: Mapping[str, str]) -> None:
    """Take the starting weights, with each new character as its twin."""
    take_weights(network, base)
    start_as_twins(network, twins)


@torch.no_grad()
def frozen_copy(network: Network, known: int | None = None) -> nn.Module:
    """To teach from. It reads only the first `known` characters of its alphabet."""
    teacher = copy.deepcopy(network).eval().requires_grad_(False)
    for name, parameter in teacher.named_parameters():
        if known and has_a_row_a_class(name) and name.endswith("bias"):
            parameter[known + 1 :] -= _UNTHINKABLE
    return teacher.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def keep_statistics(network: nn.Module) -> None:
    """Batch norm's stored statistics are of real text of all kinds, and a batch here has one kind."""

    def hold(norm: nn.Module, inputs: object) -> None:
        norm.eval()

    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_pre_hook(hold)


def hasten_new_characters(network: nn.Module, optimiser: torch.optim.Optimizer, known: int) -> None:
    """Lengthen the steps of their own weights. The rate is for weights that are nearly right already."""
    rows = [p.detach()[known + 1 :] for name, p in network.named_parameters() if has_a_row_a_class(name)]
    earlier = [each.clone() for each in rows]

    def lengthen(*_: object) -> None:
        for now, before in zip(rows, earlier, strict=True):
            before.copy_(now.lerp_(before, 1 - _HASTE))

    optimiser.register_step_post_hook(lengthen)


def add_l2_sp(network: nn.Module, optimiser: torch.optim.Optimizer, pull: float) -> None:
    """After each step, decay the weights towards where they are now, at `pull` times the learning rate.

    That blends the tuned model with the starting one as it trains. Changes that the crops keep asking for stay,
    and all others fade, so a longer run forgets no more than a short one.
    """
    held = [
        (p, p.detach().clone())
        for name, p in network.named_parameters()
        if p.requires_grad and not has_a_row_a_class(name)
    ]

    @torch.no_grad()
    def decay(*_: object) -> None:
        for parameter, start in held:
            parameter.lerp_(start, pull * optimiser.param_groups[0]["lr"])

    optimiser.register_step_post_hook(decay)
