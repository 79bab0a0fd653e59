"""Save drawn samples as a folder that `eval` and `train` can read."""

from collections.abc import Iterable
from pathlib import Path

import cv2
from PIL import Image, ImageDraw

from wildread.data.sample import Sample
from wildread.errors import WildreadError

_SHEET_SAMPLES, _SHEET_WIDTH, _ROW, _CAPTION = 200, 1400, 44, 16


def write_dataset(samples: Iterable[Sample], folder: Path) -> Path:
    """Returns the label file."""
    if folder.exists() and any(folder.iterdir()):
        raise WildreadError(f"{folder} has files in it; choose a new folder")
    (folder / "images").mkdir(parents=True)
    shown = []
    with (folder / "labels.tsv").open("w", encoding="utf-8", newline="\n") as labels:
        for number, sample in enumerate(samples):
            name = f"images/{number:07}.png"
            (folder / name).write_bytes(cv2.imencode(".png", cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR))[1].data)
            text = '"' + sample.text.replace('"', '""') + '"' if sample.text.startswith('"') else sample.text
            labels.write(f"{name}\t{text}\n")
            if number < _SHEET_SAMPLES:
                shown.append(sample)
    contact_sheet(shown).save(folder / "sheet.jpg", quality=90)
    return folder / "labels.tsv"


def contact_sheet(samples: list[Sample]) -> Image.Image:
    """Crops in rows, each above its label."""
    sheet = Image.new("RGB", (_SHEET_WIDTH, (len(samples) + 1) * (_ROW + _CAPTION)), "white")
    draw, x, y = ImageDraw.Draw(sheet), 0, 0
    for image, text, *_ in samples:
        width = min(max(image.shape[1] * _ROW // image.shape[0], 4), _SHEET_WIDTH)
        room = max(width, int(draw.textlength(text)))
        if x + room > _SHEET_WIDTH:
            x, y = 0, y + _ROW + _CAPTION
        sheet.paste(Image.fromarray(image).resize((width, _ROW)), (x, y))
        draw.text((x, y + _ROW), text, "black")
        x += room + 8
    return sheet.crop((0, 0, _SHEET_WIDTH, y + _ROW + _CAPTION))
