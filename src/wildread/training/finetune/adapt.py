"""The network that is tuned: the starting one with room for new characters, and held near its start."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from rapidfuzz.distance import Levenshtein
from torch import nn

from wildread.data.sample import Sample
from wildread.imaging.crop import Crop
from wildread.modelzoo.configs import RecogniserConfig
from wildread.modelzoo.folder import ModelFolder
from wildread.nn.build import build
from wildread.nn.recogniser import Recogniser
from wildread.recognition.model import RecognitionModel
from wildread.text.alphabet import Alphabet
from wildread.text.ctc import best_path
from wildread.training.start import has_a_row_a_class, take_weights

_EXAMPLES = 5
_BEHIND_ITS_TWIN = 2.0
"""In nats, so that a new character takes nothing from a known one until it has been taught."""


def lookalikes(new_characters: str, samples: Sequence[Sample], model: RecognitionModel) -> dict[str, str]:
    """For each new character, what the starting model most often reads in its place, if anything."""
    seen: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for image, label, *_ in samples:
        if wanting := [c for c in set(label) if c in new_characters and seen[c] < _EXAMPLES]:
            seen.update(wanting)
            reading = model.alphabet.decode(best_path(model.run([Crop.whole(image)])[0].frames)[0])
            edits = Levenshtein.editops(label, reading)
            pairs.update((label[edit.src_pos], reading[edit.dest_pos]) for edit in edits if edit.tag == "replace")
    return {new: known for (new, known), _ in reversed(pairs.most_common()) if new in new_characters}


@torch.no_grad()
def extend_alphabet(base: ModelFolder, new_characters: str, twins: Mapping[str, str]) -> Recogniser:
    """A new character starts as a copy of its twin, and so has only to learn how it differs."""
    config = base.config(RecogniserConfig, "model")
    network = build(replace(config, characters=config.characters + new_characters))
    take_weights(network, base)
    alphabet = Alphabet(network.config.characters)
    new, known = alphabet.encode("".join(twins)), alphabet.encode("".join(twins.values()))
    for name, parameter in network.named_parameters():
        if has_a_row_a_class(name):
            parameter[new] = parameter[known] - _BEHIND_ITS_TWIN * name.endswith("bias")
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_pre_hook(_keep_statistics)
    return network


def _keep_statistics(norm: nn.Module, inputs: object) -> None:
    """The stored statistics are of real text of all kinds. Here a batch has the user's kind and synthetic text."""
    norm.eval()


def add_l2_sp(network: Recogniser, optimiser: torch.optim.Optimizer, pull: float) -> None:
    """After each step, decay the weights towards where they are now, at `pull` times the learning rate.

    That blends the tuned model with the starting one as it trains. Changes that the crops keep asking for stay,
    and all others fade, so a longer run forgets no more than a short one.
    """
    held = [(p, p.detach().clone()) for name, p in network.named_parameters() if not has_a_row_a_class(name)]

    @torch.no_grad()
    def decay(*_: object) -> None:
        for parameter, start in held:
            parameter.lerp_(start, pull * optimiser.param_groups[0]["lr"])

    optimiser.register_step_post_hook(decay)
