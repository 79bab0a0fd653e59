"""What a training run keeps on disk, so that it can go on after any kind of stop."""

import copy
import json
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from wildread.errors import RecipeError
from wildread.files import replacing
from wildread.modelzoo.configs import NetworkConfig, parse_config
from wildread.nn.build import Network

FORMAT = 1


@dataclass
class Tally:
    step: int = 0
    samples: int = 0
    seconds: float = 0
    best_score: float = -1
    judged_by: str = ""
    """The validation settings that gave `best_score`, and on a second line the generator's version."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.best = path / "checkpoint.safetensors", path / "best.safetensors"
        self.recipe, self.metrics = path / "recipe.toml", path / "metrics.jsonl"
        self.curves, self.left_out, self.model = path / "curves.png", path / "left-out.txt", path / "model"
        self.history, self.lock = path / "history.json", path / ".lock"
        self.stages, self.self_labels = path / "stages", path / "model-labelled"

    def stage(self, name: str) -> RunFolder:
        """A recipe without stages has one, with no name."""
        return RunFolder(self.stages / name) if name else self

    def network_for(self, model: dict[str, Any]) -> NetworkConfig | None:
        """The stored network, if a recipe with this `model` section means it."""
        if not self.checkpoint.exists():
            return None
        before = tomllib.loads(self.recipe.read_text("utf-8-sig")).get("model", {}) if self.recipe.exists() else model
        return read_header(self.checkpoint)[0] if "preset" not in model or model == before else None

    def save(self, network: Network, optimisers: list[torch.optim.Optimizer], tally: Tally) -> None:
        names: dict[torch.Tensor, str] = {parameter: name for name, parameter in network.named_parameters()}
        state = {
            f"{type(optimiser).__name__}/{names[parameter]}/{key}": value
            for optimiser in optimisers
            for parameter, values in optimiser.state.items()
            for key, value in values.items()
        }
        _write(self.checkpoint, network, tally, state)

    def save_best(self, network: Network, tally: Tally) -> None:
        _write(self.best, network, tally, {})

    def resume(self, network: Network, optimisers: list[torch.optim.Optimizer]) -> Tally:
        if not self.checkpoint.exists():
            return Tally()
        stored, tally = read_header(self.checkpoint)
        if stored != network.config:
            raise RecipeError(f"{self.path} holds a run of another network; choose another folder")
        tensors = load_file(self.checkpoint)
        network.load_state_dict({name: tensor for name, tensor in tensors.items() if "/" not in name})
        parameters, by_kind = dict(network.named_parameters()), {type(o).__name__: o for o in optimisers}
        for kind, name, key in (name.split("/") for name in tensors if "/" in name):
            if kind in by_kind:
                tensor, parameter = tensors[f"{kind}/{name}/{key}"], parameters[name]
                like = torch.empty_like(parameter) if tensor.ndim else torch.empty((), device=parameter.device)
                by_kind[kind].state[parameter][key] = like.copy_(tensor)
        if self.best.exists():  # it may be newer than the checkpoint
            best = read_header(self.best)[1]
            tally.best_score, tally.judged_by = best.best_score, best.judged_by
        return tally

    def log(self, row: dict[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def rows(self) -> list[dict[str, Any]]:
        lines = self.metrics.read_text("utf-8").splitlines(keepends=True) if self.metrics.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def note_start(self, recipe: str, history: dict[str, Any], left_out: dict[str, list[str]]) -> None:
        for path, content in ((self.history, json.dumps(history)), (self.recipe, recipe)):
            with replacing(path) as draft:
                draft.write_text(content, "utf-8")
        lines = "".join(f"{origin}: {reason}\n" for reason, origins in left_out.items() for origin in origins)
        self.left_out.write_text(lines, "utf-8", "backslashreplace")

    def forget_after(self, step: int) -> None:
        """Drop the log's rows for steps that the checkpoint doesn't hold."""
        with replacing(self.metrics) as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in self.rows() if row["step"] <= step), "utf-8")


class UnsavedRun:
    """For a short run that is never resumed. It keeps the best weights in memory, so a kill leaves nothing behind."""

    def __init__(self) -> None:
        self.best_weights: dict[str, torch.Tensor] = {}
        self.best_tally = Tally()

    def save_best(self, network: Network, tally: Tally) -> None:
        self.best_weights, self.best_tally = copy.deepcopy(network.state_dict()), copy.copy(tally)

    def resume(self, *_: object) -> Tally:
        return Tally()

    def save(self, *_: object) -> None: ...

    def log(self, *_: object) -> None: ...


def _write(path: Path, network: Network, tally: Tally, extra: dict[str, torch.Tensor]) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in (network.state_dict() | extra).items()}
    header = {
        "format": str(FORMAT),
        "network": json.dumps(network.config.to_dict()),
        "tally": json.dumps(asdict(tally)),
    }
    with replacing(path) as draft:
        save_file(tensors, draft, header)


def read_header(path: Path) -> tuple[NetworkConfig, Tally]:
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata()
    except SafetensorError as error:
        raise RecipeError(f"{path}: damaged ({error})") from None
    if int(header["format"]) > FORMAT:
        raise RecipeError(f"{path} was written by a newer wildread; upgrade to go on with it")
    return parse_config(json.loads(header["network"])), Tally(**json.loads(header["tally"]))
