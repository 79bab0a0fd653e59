"""Pieces of a self-contained HTML page. Every text passes through `markup`, so that it stays text."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from wildread.errors import WildreadError
from wildread.escaping import markup
from wildread.files import replacing
from wildread.imaging.prepare import Pixels

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --faint: #8881; }
body { font: 16px/1.45 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid var(--line); overflow-wrap: anywhere; }
p { max-width: 46rem; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: 1rem; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid var(--line); text-align: right; }
tr > :first-child { text-align: left; padding-left: 0; }
td img { display: block; height: 40px; max-width: 9rem; object-fit: contain; margin-left: auto; }
meter { width: 8rem; }
small { opacity: .75; overflow-wrap: anywhere; }
.beside { display: flex; flex-wrap: wrap; gap: 0 4rem; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(13rem, 1fr)); gap: .7rem; }
.cards + .cards { margin-top: .7rem; }
figure { margin: 0; padding: .6rem; background: var(--faint); border-radius: 6px; }
figure img { display: block; width: 100%; height: 56px; object-fit: contain; object-position: left; }
figure small { display: block; font-size: .75rem; }
figcaption { margin-top: .3rem; }
samp { font: 1rem ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate; }
mark { background: #f6b26b; color: black; }
"""


def picture(pixels: Pixels, description: str) -> str:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return f'<img alt="{markup(description)}" src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'


def card(pixels: Pixels, caption: str, origin: str) -> str:
    """`caption` is markup. Folders are left out of `origin`, as a page may be passed on."""
    places = ": ".join(part.replace("\\", "/").rpartition("/")[2] for part in origin.split(": "))
    return (
        f"<figure>{picture(pixels, places)}<figcaption>{caption}<small>{markup(places)}</small></figcaption></figure>"
    )


def cards(figures: Iterable[str]) -> str:
    return f'<div class="cards">{"".join(figures)}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The rows' cells are markup."""
    head = "".join(f'<th scope="col">{markup(name)}</th>' for name in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>\n" for row in rows)
    return f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>'


def check_target(path: Path) -> None:
    """Before the work, and so that a slip in the arguments can't overwrite a label file or another page."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise WildreadError(f"{path}: the page needs a file name that ends in .html")
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(256)) and _POLICY.encode() not in start:
                raise WildreadError(f"{path} exists, and is no report or contact sheet; choose another name")


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{markup(title)}</title><style>{_STYLE}</style>"
    )
    body = "\n".join([f"<h1>{markup(title)}</h1>", *parts])
    with replacing(path) as draft:
        draft.write_text(f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>{body}</body></html>\n', "utf-8")
