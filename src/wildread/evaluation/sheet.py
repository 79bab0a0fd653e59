"""The contact sheet of `data check`: crops above their labels, those with a problem first."""

from pathlib import Path

from wildread.escaping import markup
from wildread.evaluation.check import Check, Thumbnail
from wildread.evaluation.markup import card, cards, write_page


def write_sheet(path: Path, check: Check) -> None:
    parts = []
    for heading, thumbnails in (("With a problem", check.troubled), ("A sample of the sound rows", check.sample.items)):
        parts += [f"<h2>{heading}</h2>", cards(map(_card, thumbnails))] if thumbnails else []
    write_page(path, f"Contact sheet: {', '.join(list(check.counts)[:3])}{', …' * (len(check.counts) > 3)}", parts)


def _card(thumbnail: Thumbnail) -> str:
    label = f"<samp>{markup(thumbnail.crop.text)}</samp>" if thumbnail.crop.text else "<em>nothing</em>"
    return card(
        thumbnail.picture,
        label + "".join(f"<br><mark>{markup(p.kind)}</mark>" for p in thumbnail.problems),
        thumbnail.crop.name,
    )
