"""A training run's settings, read from TOML. docs/training.md describes each key."""

import difflib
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
from wildread.modelzoo.configs import DetectorConfig, NetworkConfig, RecogniserConfig
from wildread.modelzoo.folder import SHIPPED, ModelFolder, locate
from wildread.modelzoo.presets import DETECTOR, LINES, PRESETS
from wildread.synth.generator import check_kinds


class _Written(str):
    """A string that knows the folder of the recipe that it stands in."""

    folder: Path


def _from_recipe_folder(path: object) -> object:
    return (path.folder / Path(path).expanduser()).resolve() if isinstance(path, _Written) else path


Place = Annotated[Path, BeforeValidator(_from_recipe_folder)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Budget(Section):
    samples: PositiveInt | None = None
    minutes: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> "Budget":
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
    fonts: tuple[Place, ...] = ()
    texts: Place | None = None
    backgrounds: Place | None = None
    kinds: dict[str, PositiveFloat] | None = None
    showings: PositiveInt = 1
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
    def _has_data(self) -> "ValidationSettings":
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
    start: str | None = None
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
        try:
            return TypeAdapter(type(base)).validate_python(_merge(base.to_dict(), changes))
        except ValidationError as error:
            raise RecipeError(_explain(error, ("model",), [*base.to_dict(), "preset"])) from None

    def to_toml(self) -> str:
        """Complete in itself: it includes nothing, and its paths are absolute."""
        settings = self.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if self.start and Path(self.start).parent == SHIPPED:
            settings["start"] = Path(self.start).name
        return tomli_w.dumps(settings, multiline_strings=True)


def read_recipe(path: Path) -> Recipe:
    try:
        settings = _read_settings(path)
        if isinstance(start := settings.get("start"), _Written):
            settings["start"] = str(locate(start, beside=start.folder))
        recipe = Recipe.model_validate(settings)
        if not isinstance(recipe.network(), RecogniserConfig) and recipe.data.showings > 1:
            raise RecipeError("data.showings: only a word recogniser can be shown a sample again")
        if isinstance(recipe.network(), DetectorConfig) and recipe.adversarial.share:
            raise RecipeError("adversarial: only a recogniser can be trained on adversarial samples")
    except ValidationError as error:
        keys = [
            "include",
            *(key for section in Section.__subclasses__() for key in section.model_fields),
        ]
        raise RecipeError(f"{path}: {_explain(error, (), keys)}") from None
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None
    return recipe


def _read_settings(path: Path, within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's keys, over those of the files that it includes."""
    if path.resolve() in within:
        raise RecipeError(f"include: {path} includes itself")
    try:
        own = _mark(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RecipeError(f"{path}: {error}" if within else str(error)) from None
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
