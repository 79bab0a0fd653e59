"""The contact sheet of `data check`: crops above their labels, those with a problem first."""

from pathlib import Path

from wildread.evaluation.check import Check, Thumbnail
from wildread.evaluation.markup import card, cards, text, write_page


def write_sheet(path: Path, check: Check) -> None:
    parts = []
    for heading, tiles in (("With a problem", check.troubled), ("A sample of the sound rows", check.sample)):
        parts += [f"<h2>{heading}</h2>", cards(map(_card, tiles))] if tiles else []
    write_page(path, f"Contact sheet: {', '.join(list(check.counts)[:3])}{', …' * (len(check.counts) > 3)}", parts)


def _card(tile: Thumbnail) -> str:
    label = f"<samp>{text(tile.crop.text)}</samp>" if tile.crop.text else "<em>nothing</em>"
    return card(
        tile.picture, label + "".join(f"<br><mark>{text(p.kind)}</mark>" for p in tile.problems), tile.crop.name
    )
