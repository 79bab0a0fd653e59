"""Exact word F1, line calibration and speed on pages, beside RapidOCR and Tesseract, in one run.

Tesseract runs as one process of one thread a core, and is told each set's languages. It needs `tesseract` on the
PATH, with the packs in LANGUAGES.
usage: python benchmarks/pages.py PAGE_LABELS... [--threads N]
"""

import argparse
import csv
import io
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from engines import rapidocr_pipeline
from PIL import Image

from wildread import Reader
from wildread.data.photos import read_photos
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.scores import named_sets
from wildread.imaging.region import box_corners
from wildread.parallel import usable_cores

LANGUAGES = {"screens_cyrillic": "rus+eng", "screens_greek": "ell+eng", "screens_latin": "eng+deu+fra+spa+pol+ces+tur"}
UNSPACED = {"wildreceipt"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="+", type=Path)
parser.add_argument("--threads", type=int, default=usable_cores())
parser.add_argument("--alone", action="store_true", help="without the peers")
options = parser.parse_args()
reader = Reader(threads=options.threads)
ocr = None if options.alone else rapidocr_pipeline(options.threads)


def wildread(pages, name):
    return [reader.read(page) for page in pages]


def rapidocr(pages, name):
    results = (ocr(np.ascontiguousarray(page[..., ::-1])) for page in pages)
    return [list(zip(r.boxes.tolist(), r.txts, strict=True)) if getattr(r, "txts", None) else [] for r in results]


def tesseract(pages, name):
    def read(page):
        Image.fromarray(page).save(file := io.BytesIO(), "PPM")
        command = ["tesseract", "-", "-", "-l", LANGUAGES.get(name, "eng"), "tsv"]
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        table = subprocess.run(command, input=file.getvalue(), capture_output=True, env=environment, check=True).stdout
        rows = csv.DictReader(io.StringIO(table.decode()), delimiter="\t", quoting=csv.QUOTE_NONE)
        words = [(*(int(row[key]) for key in ("left", "top", "width", "height")), row["text"].strip()) for row in rows]
        return [
            (box_corners(x, y, x + width, y + height).tolist(), text) for x, y, width, height, text in words if text
        ]

    with ThreadPoolExecutor(options.threads) as pool:
        return list(pool.map(read, pages))


report = {"threads": options.threads}
for name, file in named_sets(options.labels).items():
    photos = list(read_photos(file))
    pages, report[name] = [photo.load() for photo in photos], {"pages": len(photos)}
    for engine in [wildread] if options.alone else [wildread, rapidocr, tesseract]:
        engine(pages[:1], name)  # warm up
        time.sleep(0.3)  # lets the last engine's threads stop spinning
        start = time.perf_counter()
        results = engine(pages, name)
        figures, score = {"pages_a_second": len(pages) / (time.perf_counter() - start)}, SceneScore(Protocol.EXACT)
        score.lines.protocol = Protocol.P94 if name in UNSPACED else Protocol.EXACT
        for photo, result in zip(photos, results, strict=True):
            if engine is wildread:
                score.lines.add(photo.words, result.lines)
                figures["lines"] = score.lines.to_dict()
                result = [(word.polygon, word.text) for word in result.words]
            score.add(photo.words, result)
        report[name][engine.__name__] = figures | {"word_f1": score.exact_word_f1, "phrases": score.phrases_found}
print(json.dumps(report, indent=1))
