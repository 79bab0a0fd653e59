"""Start a network from a model folder's weights, whatever differs between the two."""

import logging
from collections.abc import Collection
from typing import Any

import torch
from safetensors.torch import load_file

from wildread.errors import RecipeError
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.nn.build import Network
from wildread.training.checkpoint import Tally
from wildread.training.recipe import Recipe

log = logging.getLogger(__name__)


def has_a_row_a_class(tensor_name: str) -> bool:
    return ("classify" in tensor_name or "embedding" in tensor_name) and "layout_head" not in tensor_name


def _part(tensor_name: str) -> str:
    return tensor_name.partition(".")[0]


@torch.no_grad()
def take_weights(network: Network, folder: ModelFolder, parts: Collection[str] = ()) -> None:
    """Copy every tensor that has the same name and shape, or only those of some `parts`, such as `convnet`.

    A character keeps its weights in a new alphabet.
    """
    theirs, ours = load_file(folder.file(WEIGHTS)), network.state_dict()
    if parts:
        shared = {_part(name) for name in ours.keys() & theirs.keys()}
        if unknown := set(parts) - shared:
            raise RecipeError(f"start_parts: {min(unknown)!r} is not one of {', '.join(sorted(shared))}")
        theirs = {name: tensor for name, tensor in theirs.items() if _part(name) in parts}
    old, new = "\0" + getattr(folder.network, "characters", ""), "\0" + getattr(network.config, "characters", "")
    rows = [(number, old.index(character)) for number, character in enumerate(new) if character in old]
    to_rows, from_rows = (list(column) for column in zip(*rows, strict=True))
    taken = 0
    for name in ours.keys() & theirs.keys():
        if not folder.is_detector and has_a_row_a_class(name) and ours[name].shape[1:] == theirs[name].shape[1:]:
            ours[name][to_rows] = theirs[name][from_rows].to(ours[name].dtype)
        elif ours[name].shape == theirs[name].shape:
            ours[name].copy_(theirs[name])
        else:
            continue
        taken += 1
    partly = f", which has {taken} of this network's {len(ours)} tensors" if taken < len(ours) else ""
    log.info("Starting from %s%s.", folder.path, partly)
    if skipped := [name for name in theirs.keys() - ours.keys() if _part(name) == "convnet"]:
        log.warning("Its ConvNet has layers that this one lacks, such as %s. To keep them, set model.stages = %s",
                    min(skipped), folder.network.to_dict()["stages"])  # fmt: skip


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
