import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import matplotlib
import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parents[1]
FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"  # so that tests need no system fonts
WILDREAD = [sys.executable, "-m", "wildread"]


def font(name="DejaVuSans", size=32):
    return ImageFont.truetype(FONTS / f"{name}.ttf", size)


def draw(text, name="DejaVuSans", size=32, margin=6, ink="black", paper="white", mode="RGB"):
    face = font(name, size)
    box = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, face, align="center")
    left, top, right, bottom = map(round, box)
    image = Image.new(mode, (right - left + 2 * margin, bottom - top + 2 * margin), paper)
    ImageDraw.Draw(image).text((margin - left, margin - top), text, ink, face, align="center")
    return image


def encode(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def run(*arguments, **options):
    command = [*WILDREAD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=280, **options)


def rows_of(path):
    """Results in JSONL, CSV or Parquet."""
    if str(path).endswith(".parquet"):
        return pq.read_table(path).to_pylist()
    with Path(path).open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines) if str(path).endswith(".csv") else map(json.loads, lines))
