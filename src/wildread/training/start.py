"""Start a network from a model folder's weights."""

import json
import logging
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

import torch

from wildread.backends.torch import with_weights
from wildread.errors import RecipeError
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.build import Network, build
from wildread.text.alphabet import Alphabet
from wildread.text.scripts import to_classes
from wildread.training.checkpoint import Tally
from wildread.training.recipe import Recipe

log = logging.getLogger(__name__)

_BEHIND_ITS_TWIN = 2.0
"""In nats, so that a new character takes nothing from a known one until it has been taught."""
_PAIRS = """
    łl ŁL đd ĐD ıi ħh ĦH ŧt ŦT ŋn ŊN œæ ŒÆ БB ГF ДA ЖX ЗB ИN ЛA ПN УY ФO ЦU ЧY ШW ЩW ЪB ЫB ЬB ЭD ЮO ЯR ЄE ҐF ЂT ЋT
    ЉB ЊH ЏU б6 вB гr дA жx з3 иu кk лn мM нH пn тT фp цu чy шw щw ъb ыb ьb эe юo яR єe ґr ђh ћh љb њH џu ΔA ΘO ΛA
    ΞE ΣE ΨY ΩO αa βß γy δo εe ζc ηn θ0 ιi λl ξE πn ρp ςc σo τt υu φp χx ψw ωw µu ¥Y ₹7 ₽P ₺t ₴S ¢c §S ©C ®R ±+ ×x
    ÷+ ½% ¼% ¾% ‰% «< »> ¿? ¡! •. ·. →- ¦|
"""
_LOOK_ALIKES = {pair[0]: pair[1] for pair in _PAIRS.split()}


def has_a_row_a_class(tensor_name: str) -> bool:
    return ("classify" in tensor_name or "embedding" in tensor_name) and "layout_head" not in tensor_name


def _part(tensor_name: str) -> str:
    return tensor_name.partition(".")[0]


@torch.no_grad()
def take_weights(network: Network, folder: ModelFolder, parts: Collection[str] = ()) -> None:
    """Copy every tensor, or only those that fit in some `parts`, such as `convnet`.

    A character keeps its weights in a new alphabet.
    """
    with torch.random.fork_rng([]):
        theirs, ours = with_weights(build(folder.network), folder.file(WEIGHTS)).state_dict(), network.state_dict()
    if parts:
        shared = {_part(name) for name in ours.keys() & theirs.keys()}
        if unknown := set(parts) - shared:
            raise RecipeError(f"start_parts: {min(unknown)!r} is not one of {', '.join(sorted(shared))}")
        theirs = {name: tensor for name, tensor in theirs.items() if _part(name) in parts}
    old, new = "\0" + getattr(folder.network, "characters", ""), "\0" + getattr(network.config, "characters", "")
    rows = [(number, old.index(character)) for number, character in enumerate(new) if character in old]
    to_rows, from_rows = (list(column) for column in zip(*rows, strict=True))
    taken = set()
    for name in ours.keys() & theirs.keys():
        if not folder.is_detector and has_a_row_a_class(name) and ours[name].shape[1:] == theirs[name].shape[1:]:
            ours[name][to_rows] = theirs[name][from_rows].to(ours[name].dtype)
        elif ours[name].shape == theirs[name].shape:
            ours[name].copy_(theirs[name])
        else:
            continue
        taken.add(name)
    if lost := theirs.keys() - taken:
        loss = f"this network has no place for {len(lost)} tensors of {folder.path}, such as {min(lost)}"
        if not parts:
            whole = json.dumps(sorted({*map(_part, taken)} - {*map(_part, lost)}))
            raise RecipeError(
                f"start: {loss}, so the start would lose what it has learnt. Remove model.preset and any change to "
                f"the layers, or name the parts to take. These fit whole: start_parts = {whole}"
            )
        log.warning("start_parts: %s.", loss)
    partly = f", which has {len(taken)} of this network's {len(ours)} tensors" if len(taken) < len(ours) else ""
    log.info("Starting from %s%s.", folder.path, partly)


@torch.no_grad()
def start_as_twins(network: Network, twins: Mapping[str, str]) -> None:
    """Each new character starts as a copy of a known one, and so has only to learn how it differs."""
    alphabet = Alphabet(getattr(network.config, "characters", ""))
    new, known = alphabet.encode(twins), alphabet.encode(twins.values())
    for name, parameter in network.named_parameters():
        if has_a_row_a_class(name):
            parameter[new] = parameter[known] - _BEHIND_ITS_TWIN * name.endswith("bias")


def likely_twins(characters: str, known: str) -> dict[str, str]:
    """For each of the `characters` that isn't `known`: its bare letter or a look-alike, or failing those `#`."""
    kept, twins = set(characters) & set(known), {}
    for new in (character for character in characters if character not in kept):
        bare = unicodedata.normalize("NFKD", new)[0]
        guesses = (_LOOK_ALIKES.get(new), to_classes(bare), _LOOK_ALIKES.get(to_classes(bare)), new.swapcase(), "#")
        if twin := next((guess for guess in guesses if guess in kept), None):
            twins[new] = twin
    return twins


def with_recipe(history: dict[str, Any], recipe: Recipe, name: str) -> dict[str, Any]:
    """Add a recipe's data to all that has gone into some weights."""
    credits = [*history.get("credit", "").split("\n\n"), *recipe.data.credit.strip().split("\n\n")]
    return {
        "samples": history.get("samples", 0),
        "hours": history.get("hours", 0),
        "recipe": name,
        "real_sets": sorted({*history.get("real_sets", ()), *(source.path.stem for source in recipe.data.real)}),
        "credit": "\n\n".join(dict.fromkeys(credits)).strip(),
    }


def with_tally(history: dict[str, Any], tally: Tally) -> dict[str, Any]:
    return history | {
        "samples": history["samples"] + tally.samples,
        "hours": round(history["hours"] + tally.seconds / 3600, 3),
    }
