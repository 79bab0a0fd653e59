"""Model folders: finding one, and reading what it says about itself. docs/architecture.md has the format."""

import json
import math
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wildread.errors import ModelError
from wildread.modelzoo import checksums, hub
from wildread.modelzoo.configs import Config, RecogniserConfig, parse_config
from wildread.text.letter_model import LetterModel
from wildread.text.word_table import WordTable

FORMAT = 1
SHIPPED = Path(__file__).resolve().parents[1] / "models"
CONFIG, WEIGHTS, WORDS, CARD = checksums.CONFIG, "model.safetensors", "words.tsv.gz", "README.md"
LETTERS = "letters.npy"
LINES, DETECTOR = PARTS = "lines", "detector"
"""The subfolders in which a recogniser's folder may hold the rest of a reader."""
_NO_HISTORY = {"samples": 0, "hours": 0, "real_sets": [], "credit": ""}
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
        return hub.download(model, lambda folder: ModelFolder(folder).check_files())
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
            self.graphs: dict[str, str] = {graph: Path(name).name for graph, name in config["graphs"].items()}
            self.calibration: dict[str, dict[str, float]] = {
                use: {name: float(weight) for name, weight in weights.items()}
                for use, weights in config["calibration"].items()
            }
            self.training: dict[str, Any] = _NO_HISTORY | config["training"]
            self.checksums: dict[str, str] = dict(config.get("checksums", {}))
        except ModelError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{self.path / CONFIG}: not a wildread model's settings ({error!r})") from None
        self._compare(CONFIG, checksums.of_settings(config))
        for name in (*self.graphs.values(), *[WORDS] * isinstance(self.network, RecogniserConfig)):
            self._existing(name)

    def config[Kind: Config](self, kind: type[Kind], role: str) -> Kind:
        """The network's settings, if it is of the `kind` that `role` needs."""
        if not isinstance(self.network, kind):
            raise ModelError(f"{self.path} is a {self.network.role}, and {role} must be a {kind.role}")
        return self.network

    def confidence_weights(self, use: str, features: Collection[str]) -> dict[str, float]:
        weights = self.calibration.get(use)
        if not weights or not all(name in features and math.isfinite(weight) for name, weight in weights.items()):
            raise ModelError(f"{self.path / CONFIG}: calibration.{use} is missing or damaged")
        return weights

    def settings(self, use: str, names: Collection[str]) -> dict[str, float]:
        """Fitted ones. There are none if export had too little validation data."""
        return self.confidence_weights(use, names) if use in self.calibration else {}

    def words(self) -> WordTable:
        table = WordTable.read(self.file(WORDS))
        if not table and set("the") <= set(self.config(RecogniserConfig, "model").characters):
            raise ModelError(f"{self.path / WORDS}: the word table is empty")
        return table

    def letter_model(self) -> LetterModel | None:
        """A line recogniser's, if it has one."""
        has_one = LETTERS in self.checksums or (self.path / LETTERS).exists()
        return LetterModel.read(self.file(LETTERS)) if has_one else None

    def file(self, name: str) -> Path:
        """Each is checked as it is asked for, so that reading never loads the weights that only training needs."""
        path = self._existing(name)
        if name in self.checksums:
            self._compare(name, checksums.of_file(path))
        return path

    def check_files(self) -> None:
        for name in self.checksums.keys() - {CONFIG}:
            self.file(name)
        for part in filter(None, map(self.part, PARTS)):
            part.check_files()

    def part(self, name: str) -> ModelFolder | None:
        """Its own line recogniser or detector. A subfolder with none of a model's files is the user's own affair."""
        path = self.path / name
        is_model = (path / CONFIG).exists() or (path / WEIGHTS).exists() or any(path.glob("*.onnx"))
        return ModelFolder(path) if is_model else None

    def _existing(self, name: str) -> Path:
        if not (self.path / name).is_file():
            raise ModelError(f"{self.path}: {name} is missing")
        return self.path / name

    def _compare(self, name: str, checksum: str) -> None:
        if self.checksums.get(name, checksum) != checksum:
            raise ModelError(f"{self.path / name}: damaged or changed since it was exported; copy the model again")
