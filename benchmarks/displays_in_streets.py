"""`wildread finetune --find-only-labelled` on street photos, each with one labelled crop pasted in.

usage: python benchmarks/displays_in_streets.py TRAIN_CROPS TRAIN_PHOTOS TEST_CROPS TEST_PHOTOS WORK [--minutes 10]

A crop is 24 to 96 pixels high, and fades into its photo at the edges. The photos' own text is not labelled.
WORK is a new folder, for the photos and the model.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from PIL import Image, ImageFilter, ImageOps

from wildread import Reader
from wildread.data.labels import read_labels
from wildread.data.photos import read_photos
from wildread.training.finetune.measure import measure

parser = argparse.ArgumentParser(description=__doc__)
for name in ("train_crops", "train_photos", "test_crops", "test_photos", "work"):
    parser.add_argument(name, type=Path)
parser.add_argument("--minutes", type=float, default=10)
parser.add_argument("--photos", type=int, default=200, help="to tune on, and as many to test on")
options = parser.parse_args()


def pasted(crops: Path, photos: Path, folder: Path) -> Path:
    rng, rows = random.Random(0), [["file", "x", "y", "w", "h", "text"]]
    chosen = (rng.sample(list(each), options.photos) for each in (read_labels(crops), read_photos(photos)))
    folder.mkdir(parents=True)
    for number, (crop, photo) in enumerate(zip(*chosen, strict=True)):
        street, display = Image.fromarray(photo.load()), Image.fromarray(crop.load())
        display = ImageOps.contain(display, (street.width // 2, min(round(24 * 4 ** rng.random()), street.height // 2)))
        corner = rng.randrange(street.width - display.width), rng.randrange(street.height - display.height)
        mask = ImageOps.expand(ImageOps.crop(Image.new("L", display.size, 255), 1), 1).filter(ImageFilter.BoxBlur(1))
        street.paste(display, corner, mask)
        street.save(folder / f"{number}.jpg", quality=90)
        rows.append([f"{number}.jpg", *corner, *display.size, crop.text])
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "labels.csv"


train = pasted(options.train_crops, options.train_photos, options.work / "train")
test = list(read_photos(pasted(options.test_crops, options.test_photos, options.work / "test")))
command = ["finetune", train, "--out", options.work / "model", "--minutes", options.minutes, "--find-only-labelled"]
subprocess.run([sys.executable, "-m", "wildread", *map(str, command)], check=True)
for model in ("vst", options.work / "model"):
    reader, start = Reader(model, threads=1), time.process_time()
    marks = measure(reader, [], [], test)
    row = {"model": str(model), "photos_a_cpu_second": round(len(test) / (time.process_time() - start), 1)}
    print(json.dumps(row | {name: round(100 * fmean(getattr(marks, name)), 1) for name in ("surest_line", "boxes")}))
