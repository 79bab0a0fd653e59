"""The options that `read` and `eval` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wildread.recognition.recogniser import Decoding
from wildread.text import lexicon

_MODEL, _CONSTRAINTS = "Model", "Constraints"

Model = Annotated[
    str, Option(help="A shipped model's name, a model folder, or owner/name on Hugging Face.", rich_help_panel=_MODEL)
]
Detector = Annotated[
    str | None,
    Option(
        help="The model that finds the words in a photo.",
        show_default="the model's own, or else the shipped one",
        rich_help_panel=_MODEL,
    ),
]
Threads = Annotated[
    int | None,
    Option(min=1, help="Images to read at once.", show_default="the usable cores", rich_help_panel=_MODEL),
]
Device = Annotated[str, Option(help="cpu, or a torch device such as cuda.", rich_help_panel=_MODEL)]
Prior = Annotated[bool, Option(help="Favour common words and usual spellings when unsure.", rich_help_panel=_MODEL)]
Rotate = Annotated[bool, Option(help="Read text turned by 90°, 180° or 270°.", rich_help_panel=_MODEL)]
Languages = Annotated[
    str | None,
    Option(help="Read only these languages' letters, as in pl,en.", show_default="all", rich_help_panel=_MODEL),
]
DecodingOption = Annotated[
    Decoding, Option(help="Less than full is for comparing with the papers.", rich_help_panel=_MODEL)
]
Allow = Annotated[str | None, Option(help="The only characters that the text may have.", rich_help_panel=_CONSTRAINTS)]
Pattern = Annotated[str | None, Option(help="A regular expression for the whole text.", rich_help_panel=_CONSTRAINTS)]
Lexicon = Annotated[
    Path | None, Option(help="A file of the only texts to return, one a line.", rich_help_panel=_CONSTRAINTS)
]


def read_lexicon(path: Path | None) -> list[str] | None:
    return lexicon.read_lexicon(path.read_bytes()) if path else None
