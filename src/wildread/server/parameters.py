"""What a client may ask for, in the query or in the form. An unknown name is refused, never ignored."""

import re
from collections import Counter
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError

from wildread.errors import ConstraintError
from wildread.server.limits import MAX_LEXICON_ENTRIES, MEGABYTE, Refusal
from wildread.text.lexicon import read_lexicon

_LEXICON_MEGABYTES, _LONGEST_ENTRY, _MOST_SPELLINGS = 8, 300, 20
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    model: str | None = None
    """One of the names that `/v1/models` lists. By default, the first."""
    page: int | None = Field(None, ge=1)
    """One page of a PDF or TIFF, counted from 1. By default, all are read, and the first is explained."""


class ReadParameters(Parameters):
    crop: bool = False
    """The image is one word or line, so there is no text to find."""
    allow: str | None = Field(None, max_length=5000)
    """The only characters that the text may have."""
    pattern: str | None = Field(None, max_length=1000)
    """A regular expression for the whole text."""
    lexicon: tuple[str | bytes, ...] | None = None
    """The only texts to return, one a line. It may be repeated, or uploaded as a file."""
    min_confidence: float = Field(0, ge=0, le=1)
    """Drop text under this."""
    preview: bool = False
    """Add `preview`: the image as it was read, in a form that any browser shows."""

    @property
    def constrained(self) -> bool:
        return (self.allow, self.pattern, self.lexicon) != (None, None, None)

    def entries(self) -> list[str] | None:
        """The lexicon's. Each one near a reading is scored, so long or look-alike ones are costly."""
        if self.lexicon is None:
            return None
        lines = (line for part in self.lexicon for line in _lexicon_lines(part))
        entries = list(dict.fromkeys(filter(None, map(str.strip, lines))))
        if len(entries) > MAX_LEXICON_ENTRIES:
            raise ConstraintError(f"lexicon is over the limit of {MAX_LEXICON_ENTRIES:,} entries")
        if long := next((entry for entry in entries if len(entry) > _LONGEST_ENTRY), None):
            raise ConstraintError(f"lexicon has an entry of over {_LONGEST_ENTRY} characters: {long[:40]!r}...")
        for key, count in Counter(re.sub(r"[\s-]", "", entry.lower()) for entry in entries).most_common(1):
            if count > _MOST_SPELLINGS:
                raise ConstraintError(f"lexicon has {count} spellings of {key!r}, over the limit of {_MOST_SPELLINGS}")
        return entries


class ExplainParameters(Parameters):
    polygon: Json[Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=3, max_length=500)]] | None = None
    """A word's `polygon` from `/v1/read`, as JSON. Without it, the whole image is the crop."""
    text: str | None = Field(None, max_length=2000)
    """That word's `text`. With it, the maps are of this reading, and of no other."""


def parse[Kind: Parameters](kind: type[Kind], fields: list[tuple[str, str | bytes]]) -> Kind:
    values: dict[str, object] = {}
    for name, value in fields:
        if name not in kind.model_fields:
            raise Refusal(422, f"{name[:40]!r} is not a parameter; they are {', '.join(kind.model_fields)}")
        if values.setdefault(name, value) != value and name != "lexicon":
            raise Refusal(422, f"{name} is given twice, with different values")
    if lexicon := [value for name, value in fields if name == "lexicon"]:
        if sum(map(len, lexicon)) > _LEXICON_MEGABYTES * MEGABYTE:
            raise Refusal(413, f"lexicon is over the limit of {_LEXICON_MEGABYTES} MB")
        values["lexicon"] = lexicon
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(422, f"{first['loc'][0]}: {first['msg']}") from None


def _lexicon_lines(part: str | bytes) -> list[str]:
    """A field of one line is one entry, commas and all."""
    return [part] if isinstance(part, str) and "\n" not in part else read_lexicon(part)
