"""A training run's settings, read from TOML. docs/training.md describes each key."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from wildread.data.label_options import LabelFormat, LabelOptions
from wildread.errors import RecipeError
from wildread.modelzoo.configs import DetectorConfig, NetworkConfig
from wildread.modelzoo.folder import ModelFolder, locate
from wildread.modelzoo.presets import DETECTOR, PRESETS
from wildread.synth.generator import check_kinds


def _from_recipe_folder(path: Path, info: ValidationInfo) -> Path:
    return ((info.context or Path()) / path.expanduser()).resolve()


Place = Annotated[Path, AfterValidator(_from_recipe_folder)]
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
    drawn: NonNegativeInt = 500
    times: PositiveInt = 10

    @model_validator(mode="after")
    def _has_data(self) -> "ValidationSettings":
        if not (self.real or self.drawn):
            raise ValueError("give real or drawn")
        return self


class OptimiserSettings(Section):
    name: Literal["muon", "adamw", "adam"] = "muon"
    rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    batch: PositiveInt = 48
    batches_a_step: PositiveInt = 1
    warmup_steps: NonNegativeInt = 60
    decay_share: Share = 0.5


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

    def network(self, stored: NetworkConfig | None = None) -> NetworkConfig:
        """The preset, or else the starting model's network, with the recipe's changes.

        A run's `stored` network stands for the starting model's, which an upgrade may have replaced.
        """
        changes = dict(self.model)
        presets: dict[str, NetworkConfig] = {**PRESETS, "detector": DETECTOR}
        if preset := changes.pop("preset", None):
            if preset not in presets:
                raise RecipeError(f"model.preset: {preset!r} is not one of {', '.join(presets)}")
            base = presets[preset]
        elif self.start:
            base = stored or ModelFolder(self.start).network
        else:
            raise RecipeError("the recipe needs model.preset or start")
        try:
            return TypeAdapter(type(base)).validate_python(base.to_dict() | changes)
        except ValidationError as error:
            raise RecipeError(_explain(error, ("model",), [*base.to_dict(), "preset"])) from None


def read_recipe(path: Path) -> Recipe:
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
        if isinstance(start := settings.get("start"), str):
            settings["start"] = str(locate(start, beside=path.parent))
        recipe = Recipe.model_validate(settings, context=path.parent)
        if isinstance(recipe.network(), DetectorConfig) and recipe.data.showings > 1:
            raise RecipeError("data.showings: only a recogniser can be shown a sample again")
    except ValidationError as error:
        keys = [
            *Recipe.model_fields,
            *(key for section in Section.__subclasses__() for key in section.model_fields),
        ]
        raise RecipeError(f"{path}: {_explain(error, (), keys)}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecipeError) as error:
        raise RecipeError(f"{path}: {error}") from None
    return recipe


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
