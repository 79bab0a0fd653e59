"""Model folders: finding one, and reading what it says about itself. docs/architecture.md has the format."""

import json
import os
from pathlib import Path
from typing import Any, TypeVar

from wildread.errors import ModelError
from wildread.modelzoo import hub
from wildread.modelzoo.configs import Config, parse_config

Kind = TypeVar("Kind", bound=Config)

FORMAT = 1
SHIPPED = Path(__file__).resolve().parents[1] / "models"
CONFIG, WEIGHTS, WORDS, CARD = "config.json", "model.safetensors", "words.tsv.gz", "README.md"
_DEFAULTS = ("vst", "detector")
"""These work wherever a program runs, so the working folder is never looked at for them."""


def check_name_is_free(out: Path) -> None:
    """Refuse a place for a new model that `locate` would take for a shipped one."""
    if len(out.parts) == 1 and (SHIPPED / out / CONFIG).is_file():
        raise ModelError(f"{out} is the name of a shipped model, which would be loaded instead; choose another")


def locate(model: str | os.PathLike[str], beside: Path = Path()) -> Path:
    """A shipped model's name, a model folder, a training run that has exported one, or a Hugging Face id."""
    if model in _DEFAULTS:
        return SHIPPED / model
    shipped = sorted(config.parent.name for config in SHIPPED.glob(f"*/{CONFIG}"))
    path = (beside / Path(model).expanduser()).resolve()
    own = next((folder for folder in (path, path / "model") if (folder / CONFIG).is_file()), None)
    if isinstance(model, str) and model in shipped:
        if own and own != SHIPPED / model:
            raise ModelError(f"{model} is both a shipped model and a folder here; rename that, or write ./{model}")
        return SHIPPED / model
    if own:
        return own
    if isinstance(model, str) and hub.is_id(model, beside):
        return hub.download(model)
    raise ModelError(f"{model}: neither a shipped model ({', '.join(shipped)}) nor a folder with a {CONFIG}")


class ModelFolder:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.path = locate(model)
        self.shipped = self.path.parent == SHIPPED
        try:
            config = json.loads((self.path / CONFIG).read_bytes())
            if config["format"] > FORMAT:
                raise ModelError(f"{self.path}: model format {config['format']} needs a newer wildread")
            self.network = parse_config(config["network"])
            self.is_detector = self.network.network == "detector"
            self.graphs: dict[str, str] = config["graphs"]
            self.calibration: dict[str, dict[str, float]] = config["calibration"]
            self.training: dict[str, Any] = config["training"]
        except ModelError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{self.path / CONFIG}: not a wildread model's settings ({error!r})") from None
        for name in (*self.graphs.values(), *[WORDS] * (not self.is_detector)):
            self.file(name)

    def config(self, kind: type[Kind], role: str) -> Kind:
        """The network's settings, if it is of the `kind` that `role` needs."""
        if not isinstance(self.network, kind):
            raise ModelError(f"{self.path} is a {self.network.role}, and {role} must be a {kind.role}")
        return self.network

    def file(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise ModelError(f"{self.path}: {name} is missing")
        return self.path / name
