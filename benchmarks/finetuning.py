"""What `wildread finetune` gains on a new kind of text, and what it costs in general reading.

usage: python benchmarks/finetuning.py TRAIN TEST GENERAL... [--crops all 200 50] [--minutes 5] [--model M]

Each case runs the command itself, on a seeded choice of TRAIN's crops, which includes those that it holds out.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import pyarrow as pa
import pyarrow.parquet as pq
from sets import accuracy, load_sets

from wildread import Reader
from wildread.data.labels import read_labels
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import calibration_error
from wildread.modelzoo.folder import CONFIG

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train", type=Path)
parser.add_argument("test", type=Path)
parser.add_argument("general", nargs="+", type=Path)
parser.add_argument("--crops", nargs="+", default=["all", "200", "50"], help="the cases: all, or a number")
parser.add_argument("--minutes", type=float, default=5)
parser.add_argument("--model", default="vst")
options = parser.parse_args()

(test,), general = load_sets([options.test]).values(), load_sets(options.general)


def measure(model: str | Path) -> dict[str, object]:
    reader = Reader(model)

    def answers(crops: list) -> list[tuple[str, float]]:
        return [(reading.text, reading.confidence) for reading in reader.read_crops(crops)]

    own = answers(test.crops)
    right = [text.lower() == label.lower() for (text, _), label in zip(own, test.labels, strict=True)]
    start = time.process_time()
    by_set = {name: accuracy(each.labels, answers(each.crops)) for name, each in general.items()}
    seconds = time.process_time() - start
    return {
        "protocol_36": accuracy(test.labels, own),
        "exact": accuracy(test.labels, own, Protocol.EXACT),
        "calibration_error": round(calibration_error([confidence for _, confidence in own], right), 2),
        "general_protocol_36": by_set | {"mean": round(fmean(by_set.values()), 2)},
        "general_crops_a_cpu_second": round(sum(len(each.crops) for each in general.values()) / seconds),
    }


def some_crops(count: int, file: Path) -> Path:
    crops = list(read_labels(options.train))
    chosen = random.Random(0).sample(crops, len(crops))[:count]
    images = [crop.source.read_bytes() if isinstance(crop.source, Path) else crop.source for crop in chosen]
    pq.write_table(pa.table({"image": [{"bytes": data} for data in images], "text": [c.text for c in chosen]}), file)
    return file


print(json.dumps({"crops": 0} | measure(options.model)), flush=True)
for case in options.crops:
    with tempfile.TemporaryDirectory() as folder:
        data = options.train if case == "all" else some_crops(int(case), Path(folder, "some.parquet"))
        out = Path(folder, "model")
        command = ["finetune", data, "--out", out, "--minutes", options.minutes, "--model", options.model, "--json"]
        start = time.monotonic()
        printed = subprocess.check_output([sys.executable, "-m", "wildread", *map(str, command)])
        row = {"crops": case, "seconds": round(time.monotonic() - start, 1)}
        row |= {key: json.loads(printed)[key] for key in ("trained_on", "samples", "held_out")}
        row["precision"] = json.loads((out / CONFIG).read_bytes())["precision"]
        print(json.dumps(row | measure(out)), flush=True)
