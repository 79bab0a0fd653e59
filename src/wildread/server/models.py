"""The models that clients may choose among. A client gives a name, and never a path."""

import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wildread.errors import ModelError
from wildread.explain import Explainer
from wildread.modelzoo.configs import RecogniserConfig
from wildread.modelzoo.folder import CONFIG, SHIPPED, ModelFolder
from wildread.reader import Reader
from wildread.server.limits import Refusal
from wildread.sources.budget import PixelBudget


class Models:
    """Those `named`, of which the first is the default, and the shipped recognisers. The rest is as for `Reader`."""

    def __init__(
        self,
        named: Sequence[str | os.PathLike[str]] = ("vst",),
        *,
        detector: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        device: str = "cpu",
        prior: bool = True,
        rotate: bool = True,
        languages: str | None = None,
    ) -> None:
        self._sources: dict[str, str | os.PathLike[str]] = {}
        for source in named:
            if (other := self._sources.setdefault(name := _name(source), source)) != source:
                raise ModelError(f"{other} and {source} would both be served as {name!r}; rename one")
        for name in _shipped_recognisers():
            self._sources.setdefault(name, SHIPPED / name)
        self.names = list(self._sources)
        self._prior, self._rotate, self._languages = prior, rotate, languages
        self._readers = {
            name: Reader(
                source,
                detector=detector,
                threads=threads,
                device=device,
                prior=prior,
                rotate=rotate,
                languages=languages,
            )
            for name, source in self._sources.items()
        }
        for reader in self._readers.values():  # graphs load on first use, and a broken one should stop the start
            reader.budget = PixelBudget(sys.maxsize)  # `Work` bounds pixels, and lets small images pass a large one
            reader.read(np.eye(32, 64, dtype=bool))
        self.threads = self._readers[self.names[0]].threads
        self._explainers: dict[tuple[str, bool], Explainer] = {}
        self._lock = threading.Lock()

    def choose(self, name: str | None) -> str:
        if name is not None and name not in self._sources:
            raise Refusal(422, f"model is one of {', '.join(self.names)}, not {name!r}")
        return name or self.names[0]

    def reader(self, name: str) -> Reader:
        return self._readers[name]

    def explainer(self, name: str, upright: bool = False) -> Explainer:
        """One for `upright` crops never turns them."""
        rotate = self._rotate and not upright
        with self._lock:
            if (name, rotate) not in self._explainers:
                self._explainers[name, rotate] = Explainer(
                    self._sources[name], prior=self._prior, rotate=rotate, languages=self._languages
                )
            return self._explainers[name, rotate]


def _name(source: str | os.PathLike[str]) -> str:
    """A folder's own name, so that no client learns where it is. A run's `model` folder takes the run's."""
    path = Path(os.path.abspath(source))  # noqa: PTH100 (a link keeps its own name)
    return path.parent.name if path.name == "model" and (path.parent / "recipe.toml").exists() else path.name


def _shipped_recognisers() -> list[str]:
    folders = sorted(config.parent for config in SHIPPED.glob(f"*/{CONFIG}"))
    return [folder.name for folder in folders if isinstance(ModelFolder(folder).network, RecogniserConfig)]
