"""A training run's settings, read from TOML. docs/training.md describes each key."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from wildread.data.label_options import LabelFormat, LabelOptions
from wildread.errors import RecipeError
from wildread.evaluation.protocols import Protocol
from wildread.modelzoo.configs import DetectorConfig, NetworkConfig
from wildread.modelzoo.folder import SHIPPED, ModelFolder, locate
from wildread.modelzoo.presets import DETECTOR, LINES, PRESETS
from wildread.synth.generator import check_kinds
from wildread.text.alphabet import EUROPEAN_CLASSES


class _Written(str):
    """A string that knows the folder of the recipe that it stands in."""

    folder: Path


def _from_recipe_folder(path: object) -> object:
    return (path.folder / Path(path).expanduser()).resolve() if isinstance(path, _Written) else path


def _located(model: object) -> object:
    """A shipped model keeps its name, so that a stored recipe works wherever wildread is installed."""
    if not isinstance(model, _Written):
        return model
    path = locate(model, beside=model.folder)
    return path.name if path.parent == SHIPPED else str(path)


Place = Annotated[Path, BeforeValidator(_from_recipe_folder)]
Model = Annotated[str, BeforeValidator(_located)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Budget(Section):
    samples: PositiveInt | None = None
    minutes: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Budget:
        if not (self.samples or self.minutes):
            raise ValueError("give samples or minutes")
        return self

    def progress(self, samples: int, seconds: float) -> float:
        """The share that is spent, by whichever limit is nearer."""
        return max(samples / self.samples if self.samples else 0, seconds / 60 / self.minutes if self.minutes else 0)


class RealData(Section):
    path: Place
    repeat: PositiveFloat = 1
    spaced: bool = True
    punctuated: bool = True
    accented: bool = True
    model_labelled: bool = False
    label_format: LabelFormat | None = None
    image_column: str | PositiveInt | None = None
    text_column: str | PositiveInt | None = None
    image_root: Place | None = None
    encoding: str | None = None

    @property
    def options(self) -> LabelOptions:
        image, text = (str(column) if column else None for column in (self.image_column, self.text_column))
        return LabelOptions(self.label_format, image, text, self.image_root, self.encoding)


class DataSettings(Section):
    real: tuple[RealData, ...] = ()
    real_share: Share = 0.25
    unlabelled: tuple[Place, ...] = ()
    unlabelled_repeat: PositiveFloat = 1
    teachers: Annotated[tuple[Model, ...], Field(min_length=1)] = ("vst", "strtrans")
    fonts: tuple[Place, ...] = ()
    texts: Place | None = None
    backgrounds: Place | None = None
    kinds: dict[str, PositiveFloat] | None = None
    showings: PositiveInt | None = None
    credit: str = ""

    @field_validator("kinds")
    @classmethod
    def _are_known(cls, kinds: dict[str, float]) -> dict[str, float]:
        check_kinds(kinds)
        return kinds


class ValidationSettings(Section):
    real: tuple[Place, ...] = ()
    protocol: Literal["exact", "36", "62", "94"] = "exact"
    protocols: dict[str, Literal["exact", "36", "62", "94"]] = {}
    """For some of the sets, by name."""
    drawn: NonNegativeInt = 500
    times: PositiveInt = 10

    @model_validator(mode="after")
    def _has_data(self) -> ValidationSettings:
        if not (self.real or self.drawn):
            raise ValueError("give real or drawn")
        return self

    def protocol_of(self, name: str) -> Protocol:
        return Protocol(self.protocols.get(name, self.protocol))


class OptimiserSettings(Section):
    name: Literal["muon", "adamw", "adam"] = "muon"
    rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    batch: PositiveInt = 48
    batches_a_step: PositiveInt = 1
    warmup_steps: NonNegativeInt = 60
    decay_share: Share = 0.5


class Adversarial(Section):
    share: Share = 0
    grey_levels: PositiveFloat = 2


class Recipe(Section):
    start: Model | None = None
    start_parts: tuple[str, ...] = ()
    seed: int = 0
    workers: NonNegativeInt | None = None
    model: dict[str, Any] = {}
    budget: Budget
    data: DataSettings = DataSettings()
    validation: ValidationSettings = ValidationSettings()
    optimiser: OptimiserSettings = OptimiserSettings()
    adversarial: Adversarial = Adversarial()

    def network(self, stored: NetworkConfig | None = None) -> NetworkConfig:
        """The preset, or else the starting model's network, with the recipe's changes.

        A run's `stored` network stands for either, as an upgrade may have changed them.
        """
        changes = dict(self.model)
        presets: dict[str, NetworkConfig] = {**PRESETS, "detector": DETECTOR, "lines": LINES}
        if preset := changes.pop("preset", None):
            if preset not in presets:
                raise RecipeError(f"model.preset: {preset!r} is not one of {', '.join(presets)}")
            base = stored or presets[preset]
        elif self.start:
            base = stored or ModelFolder(self.start).network
        else:
            raise RecipeError("the recipe needs model.preset or start")
        if alphabet := changes.pop("alphabet", None):
            if alphabet != "european" or "characters" in changes:
                raise RecipeError('model.alphabet: it can only be "european", in place of model.characters')
            changes["characters"] = EUROPEAN_CLASSES
        try:
            return TypeAdapter(type(base)).validate_python(_merge(base.to_dict(), changes))
        except ValidationError as error:
            raise RecipeError(_explain(error, ("model",), [*base.to_dict(), "preset", "alphabet"])) from None

    def to_toml(self) -> str:
        """Complete in itself: it includes nothing, and its paths are absolute."""
        settings = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        return tomli_w.dumps(settings, multiline_strings=True)


def read_recipe(path: Path) -> Recipe:
    """Of a recipe in stages, the last."""
    return [*read_stages(path).values()][-1]


def read_stages(path: Path, first: str | None = None, start: str | None = None) -> dict[str, Recipe]:
    """Each stage by name, from the `first` on. A recipe without stages is one, named "".

    `start` takes the place of the recipe's own. Every stage has it, though only the first is to start from it.
    """
    try:
        stages = _stage_settings(_read_settings(path))
        if first is not None and first not in stages:
            raise RecipeError(f"it has no stage called {first!r}" + f"; there are {', '.join(stages)}" * any(stages))
        if (skipped := [*stages].index(first) if first else 0) and not start:
            raise RecipeError(f"give --start, a model that has been through the stages before {first}")
        given = {"start": _mark(start, Path())} if start else {}
        return {name: _checked(settings | given, name) for name, settings in [*stages.items()][skipped:]}
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None


def _stage_settings(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """A stage's keys lie over the recipe's. Of the stage before, it keeps only the network."""
    if not (tables := settings.pop("stages", None)):
        return {"": settings}
    stages: dict[str, dict[str, Any]] = {}
    for table in tables if isinstance(tables, list) else [None]:
        table = table if isinstance(table, dict) else {}
        name = table.pop("name", None)
        if not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)) or name in stages:
            raise RecipeError("stages: each [[stages]] needs a name of its own, in letters, digits, - and _")
        if "start" in table:
            raise RecipeError(f"stage {name}: it starts from the stage before, so start belongs at the top")
        stages[str(name)] = _merge(settings, table)
        settings = settings | {"model": stages[name].get("model", {}), "start_parts": []}
    return stages


def _checked(settings: dict[str, Any], stage: str) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
        network = recipe.network()
        if isinstance(network, DetectorConfig) and (recipe.adversarial.share or recipe.data.unlabelled):
            raise RecipeError("adversarial and data.unlabelled are for recognisers only")
    except (ValidationError, RecipeError) as error:
        keys = ["include", "stages", *(key for section in Section.__subclasses__() for key in section.model_fields)]
        message = _explain(error, (), keys) if isinstance(error, ValidationError) else str(error)
        raise RecipeError(f"stage {stage}: {message}" if stage else message) from None
    return recipe


def _read_settings(path: Path, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's keys, over those of the files that it includes."""
    if path.resolve() in within:
        raise RecipeError(f"include: {path} includes itself")
    try:
        own = _mark(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RecipeError(f"{path}: {error}" if within else str(error)) from None
    for table in stages if isinstance(stages := own.get("stages"), list) else []:
        if isinstance(table, dict):
            table.update(_over_included(table, path, within))
    return _over_included(own, path, within)


def _over_included(own: dict[str, Any], path: Path, within: tuple[Path, ...]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    included = own.pop("include", [])
    for name in included if isinstance(included, list) else [included]:
        settings = _merge(
            settings, _read_settings(path.parent / Path(str(name)).expanduser(), (*within, path.resolve()))
        )
    return _merge(settings, own)


def _mark(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _mark(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_mark(each, folder) for each in value]
    if isinstance(value, str):
        value = _Written(value)
        value.folder = folder
    return value


def _merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Sections merge key by key. Any other value is replaced whole."""
    both = [key for key in over if isinstance(under.get(key), dict) and isinstance(over[key], dict)]
    return under | over | {key: under[key] | over[key] for key in both}


def _explain(error: ValidationError, prefix: tuple[str, ...], keys: list[str]) -> str:
    problems = []
    for problem in error.errors():
        key, message = (
            ".".join(map(str, prefix + problem["loc"])),
            problem["msg"].removeprefix("Value error, "),
        )
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            near = difflib.get_close_matches(str(problem["loc"][-1]), keys, 1)
            message = "unknown key" + (f" (did you mean {near[0]}?)" if near else "")
        problems.append(f"{key}: {message}")
    return "; ".join(problems)
