"""`wildread explain`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wildread.cli import options
from wildread.cli.terminal import tell
from wildread.errors import WildreadError
from wildread.escaping import printable
from wildread.files import replacing
from wildread.imaging.load import load_picture

_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf")


def explain(
    image: Annotated[Path, Argument(help="A crop of one word, one line or two short rows.", readable=False)],
    out: Annotated[
        Path | None, Option(help="The figure: PNG, JPEG or PDF.", show_default="NAME-explained.png, here")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the figure if it exists.")] = False,
    attack: Annotated[
        int | None,
        Option(min=1, max=255, help="Draw it under an adversarial change of at most N grey levels too.", metavar="N"),
    ] = None,
    model: options.Model = "vst",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    languages: options.Languages = None,
) -> None:
    """Draw where a model looks as it reads a crop."""
    from wildread.explain import Explainer, draw_figure

    out = out or Path(f"{image.stem}-explained.png")
    if out.suffix.lower() not in _SUFFIXES or out.is_dir():
        raise WildreadError(f"{out}: --out is a file whose name ends in one of {', '.join(_SUFFIXES)}")
    picture = load_picture(image)
    if out.exists() and out.samefile(image):
        raise WildreadError(f"{out}: the figure would replace the image itself")
    if out.exists() and not overwrite:
        raise WildreadError(f"{out} exists; add --overwrite to replace it")
    explainer = Explainer(model, prior=prior, rotate=rotate, languages=languages)
    explanation = explainer.explain(picture.pixels, str(image))
    attacked = explainer.attack(explanation, attack) if attack else None
    with replacing(out) as draft:
        draw_figure(explanation, attacked).save(draft, quality=92)
    for note in filter(None, (picture.note, explanation.note)):
        tell(f"{image}: {note}")
    tell(f'read "{explanation.reading.text}" with confidence {explanation.reading.confidence:.2f}')
    if attacked:
        tell(f'under attack, "{attacked.reading.text}" with confidence {attacked.reading.confidence:.2f}')
    print(printable(str(out)))
