"""Word F1 and speed on whole photos, beside RapidOCR, in one run on the same decoded photos.

usage: python benchmarks/photos.py SCENE_LABELS... [--crops LABELS] [--threads N]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from engines import rapidocr_pipeline
from sets import accuracy, load_sets

from wildread import Reader
from wildread.data.photos import read_photos
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scenes import SceneScore
from wildread.evaluation.scores import named_sets
from wildread.parallel import usable_cores

CHUNK = 25
"""The engines take turns this many photos at a time, so that both meet the same machine."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="+", type=Path)
parser.add_argument("--crops", type=Path, help="crops to give to both read and read_crop")
parser.add_argument("--threads", type=int, default=usable_cores())
options = parser.parse_args()

reader = Reader(threads=options.threads)
ocr = rapidocr_pipeline(options.threads)


def wildread(photo):
    return [(word.polygon, word.text) for word in reader.read(photo).words]


def rapidocr(photo):
    result = ocr(np.ascontiguousarray(photo[..., ::-1]))
    return list(zip(result.boxes.tolist(), result.txts, strict=True)) if getattr(result, "txts", None) else []


report = {"threads": options.threads}
for name, file in named_sets(options.labels).items():
    photos = [(photo.load(), photo.words) for photo in read_photos(file)]
    scores = {read: SceneScore() for read in (wildread, rapidocr)}
    seconds = dict.fromkeys(scores, 0.0)
    for read in scores:
        read(photos[0][0])  # warm up
    for first in range(0, len(photos), CHUNK):
        for read, score in scores.items():
            time.sleep(0.3)  # lets the other engine's threads stop spinning
            for pixels, words in photos[first : first + CHUNK]:
                start = time.perf_counter()
                found = read(pixels)
                seconds[read] += time.perf_counter() - start
                score.add(words, found)
    report[name] = {
        read.__name__: score.to_dict() | {"photos_a_second": len(photos) / seconds[read]}
        for read, score in scores.items()
    }

for name, (crops, labels) in load_sets([options.crops] if options.crops else []).items():
    report[name] = {
        read.__name__: accuracy(labels, [(result.text, result.confidence) for result in map(read, crops)], Protocol.P36)
        for read in (reader.read, reader.read_crop)
    }
print(json.dumps(report, indent=1))
