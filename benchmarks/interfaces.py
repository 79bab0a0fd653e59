"""Speed through each way in, on one thread and on all. A command's time includes its start.

usage: python benchmarks/interfaces.py CROPS PHOTOS PAGES VIDEO

CROPS, PHOTOS and PAGES are Parquet files with an `image` column.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet
from PIL import Image

from wildread import Reader
from wildread.imaging.load import load_image
from wildread.parallel import usable_cores

parser = argparse.ArgumentParser(description=__doc__)
for name in ("crops", "photos", "pages", "video"):
    parser.add_argument(name, type=Path)
options = parser.parse_args()


def images(path, most):
    return [load_image(cell["bytes"]) for cell in pyarrow.parquet.read_table(path)["image"][:most].to_pylist()]


def command(*arguments):
    def run(reader):
        line = [sys.executable, "-m", "wildread", "read", *map(str, arguments), "--threads", str(reader.threads)]
        subprocess.run([*line, "--format", "jsonl"], check=True, capture_output=True)

    return run


crops, photos, pages = images(options.crops, 800), images(options.photos, 24), images(options.pages, 8)
lexicon = ["".join(letters) for letters in itertools.product("aeinorstlh", repeat=4)]
with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    for name, each in (("crops", crops * 3), ("photos", photos)):
        (folder / name).mkdir()
        for number, pixels in enumerate(each):
            Image.fromarray(pixels).save(folder / name / f"{number}.jpg", quality=90)
    first, *others = map(Image.fromarray, pages)
    first.save(folder / "scan.pdf", save_all=True, append_images=others, resolution=150)

    WAYS = {  # for each: its model, how many items it has, and the job
        "read_crop": ("vst", len(crops), lambda reader: list(map(reader.read_crop, crops))),
        "read_crops": ("vst", 2 * len(crops), lambda reader: reader.read_crops(crops * 2)),
        "read_crops, pattern": ("vst", len(crops), lambda reader: reader.read_crops(crops, pattern="[A-Z]{3,8}")),
        "read_crops, 10,000 entries": ("vst", len(crops), lambda reader: reader.read_crops(crops, lexicon=lexicon)),
        "read_crops, strtrans": ("strtrans", len(crops), lambda reader: reader.read_crops(crops)),
        "read, photos": ("vst", len(photos), lambda reader: list(map(reader.read, photos))),
        "read, pages": ("vst", len(pages), lambda reader: list(map(reader.read, pages))),
        "read, pages, pattern": ("vst", len(pages), lambda reader: [reader.read(p, pattern=r"\d+") for p in pages]),
        "read_pages, PDF": ("vst", len(pages), lambda reader: list(reader.read_pages(folder / "scan.pdf"))),
        "read_video": ("vst", 1, lambda reader: list(reader.read_video(options.video))),
        "command, one crop": ("vst", 1, command(folder / "crops/0.jpg", "--crop")),
        "command, one photo": ("vst", 1, command(folder / "photos/0.jpg")),
        "command, folder of crops": ("vst", 3 * len(crops), command(folder / "crops", "--crop")),
        "command, folder of photos": ("vst", len(photos), command(folder / "photos")),
    }
    readers = {(m, n): Reader(m, threads=n) for m in ("vst", "strtrans") for n in sorted({1, usable_cores()})}
    for reader in readers.values():  # warm up
        reader.read_crops(crops[:60])
        reader.read(pages[0])
    report = {way: {} for way in WAYS}
    for way, (model, count, job) in WAYS.items():
        for reader in (reader for (name, _), reader in readers.items() if name == model):
            start = time.perf_counter()
            job(reader)
            report[way][reader.threads] = round(1000 * (time.perf_counter() - start) / count, 2)
print(json.dumps({"milliseconds_each_by_threads": report}, indent=1))
