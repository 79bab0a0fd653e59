"""Share out the room, write each part, and point the recipe at the copies."""

import logging
import math
import os
import shutil
from pathlib import Path
from typing import Any

import tomli_w

from wildread.data.formats.folders import set_name
from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.data.labels import label_sets
from wildread.errors import RecipeError
from wildread.files import replacing
from wildread.modelzoo.folder import ModelFolder
from wildread.training.pack.parts import Fonts, Labels, Texts
from wildread.training.recipe import Recipe, read_stages
from wildread.training.self_labels import with_self_labels

log = logging.getLogger(__name__)

_RECIPE = "recipe.toml"
_LEAST_FONT_SHARE = 1 / 3
_STAGE_BYTES = 16_000
"""Held back for the last folders, and for the recipe, which is written last."""
_KEPT_KEYS = {"repeat", "spaced", "punctuated", "accented", "model_labelled"}
"""Of a real source. The others say how to read its files."""


def pack(recipe_path: Path, out: Path, megabytes: float, first: str | None = None, start: str | None = None) -> Path:
    """Returns the packed recipe. Labels for `data.unlabelled` are made here, and kept beside `out`."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise RecipeError(f"{out} exists; choose another folder")
    cache = out.resolve().with_name(f"{out.resolve().name}-model-labelled")
    stages = {name: with_self_labels(recipe, cache) for name, recipe in read_stages(recipe_path, first, start).items()}
    with replacing(out) as folder:
        folder.mkdir()
        _Packer(stages, folder, megabytes).write()
    return out / _RECIPE


class _Packer:
    def __init__(self, stages: dict[str, Recipe], folder: Path, megabytes: float) -> None:
        self.stages, self.folder, self.megabytes = stages, folder, megabytes
        self.parts: dict[Path, Labels | Texts] = {}
        self.sets: dict[Path, list[Path]] = {}
        """For each path that a recipe names, those of its label sets."""
        self.kept: dict[Path, float] = {}
        self.fonts = list(dict.fromkeys(recipe.data.fonts for recipe in stages.values()))
        ways: dict[Path, LabelOptions] = {}
        for data in (recipe.data for recipe in stages.values()):
            for source in data.real:
                for path in self._add(source.path, source.options):
                    if ways.setdefault(path, source.options) != source.options:
                        raise RecipeError(f"data.real reads {path} in two ways; to pack both, give one a copy of it")
            if data.backgrounds:
                self._add(data.backgrounds)
            if data.texts:
                self.parts[data.texts] = Texts(data.texts)
        self.whole = {each for recipe in stages.values() for path in recipe.validation.real for each in self._add(path)}
        self.root = os.path.commonpath([path.parent for path in [*self.parts, *self.sets]] or [folder])

    def _add(self, path: Path, options: LabelOptions = BY_CONTENT) -> list[Path]:
        if path not in self.sets:
            sets = {labels.path: labels for labels in label_sets(path, options)}
            self.parts |= {each: Labels(labels) for each, labels in sets.items() if each not in self.parts}
            self.sets[path] = list(sets)
        return self.sets[path]

    def _place(self, path: Path) -> str:
        """The pack mirrors the folders, so that sets keep their names and each is there once."""
        path = path.with_name(f"{set_name(path)}.parquet") if isinstance(self.parts.get(path), Labels) else path
        return ("data" / path.relative_to(self.root)).as_posix()

    @property
    def _room(self) -> float:
        used = sum(entry.stat().st_size for entry in [self.folder, *self.folder.rglob("*")])
        return self.megabytes * 1e6 - used - _STAGE_BYTES * len(self.stages) * (not (self.folder / _RECIPE).exists())

    def write(self) -> None:
        """Validation sets stay whole. Fonts get a third, or what data leaves, and all other parts equal shares."""
        if len(set(map(self._place, self.parts))) < len(self.parts):
            raise RecipeError("two label files in one folder have the same name but for their suffixes; rename one")
        if (start := next(iter(self.stages.values())).start) and not ModelFolder(start).shipped:
            shutil.copytree(ModelFolder(start).path, self.folder / "start")
        for path in sorted(self.whole):
            self.kept[path] = self.parts[path].write(self.folder / self._place(path), math.inf)
        rest = sorted(self.parts.keys() - self.whole, key=lambda path: (self.parts[path].size, path))
        for_fonts = max(_LEAST_FONT_SHARE * self._room, self._room - sum(self.parts[path].size for path in rest))
        for number, folders in enumerate(self.fonts):
            self._report(
                "the fonts", Fonts(folders).write(self.folder / f"fonts/{number}", for_fonts / len(self.fonts))
            )
        for number, path in enumerate(rest):
            self.kept[path] = self.parts[path].write(self.folder / self._place(path), self._room / (len(rest) - number))
            self._report(str(path), self.kept[path])
        self._write_recipe()
        if self._room < 0:
            raise RecipeError(f"{self.megabytes:g} MB is too small for this recipe")

    def _report(self, name: str, share: float) -> None:
        if not share:
            raise RecipeError(f"{self.megabytes:g} MB leaves no room for {name}")
        if share < 1:
            log.info("Kept %.3g%% of %s.", 100 * share, name)

    def _write_recipe(self) -> None:
        stages = [{"name": name} | self._settings(recipe) for name, recipe in self.stages.items()]
        start = next(iter(self.stages.values())).start
        settings: dict[str, Any] = {"start": start if ModelFolder(start).shipped else "start"} if start else {}
        settings |= {"stages": stages} if stages[0]["name"] else self._settings(self.stages[""])
        (self.folder / _RECIPE).write_text(tomli_w.dumps(settings, multiline_strings=True), "utf-8")

    def _settings(self, recipe: Recipe) -> dict[str, Any]:
        """A set that was cut is repeated more, so that the mix stays as it was."""
        settings = recipe.model_dump(mode="json", exclude_unset=True, exclude_none=True, exclude={"start"})
        data = settings.setdefault("data", {})
        data.pop("teachers", None)
        data["fonts"] = [f"fonts/{self.fonts.index(recipe.data.fonts)}"]
        data |= {key: self._place(getattr(recipe.data, key)) for key in ("texts", "backgrounds") if key in data}
        data["real"] = [
            source.model_dump(include=_KEPT_KEYS, exclude_unset=True)
            | {"path": self._place(path), "repeat": float(f"{source.repeat / self.kept[path]:.4g}")}
            for source in recipe.data.real
            for path in self.sets[source.path]
        ]
        if recipe.validation.real:
            settings["validation"]["real"] = list(map(self._place, recipe.validation.real))
        return settings
