"""Accuracy, calibration and speed beside RapidOCR, in one run on the same decoded crops.

usage: python benchmarks/six_sets.py LABELS... [--model M] [--threads N] [--plot FILE]
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

from engines import rapidocr_engine, wildread_engine
from matplotlib.figure import Figure
from sets import accuracy, load_sets

from wildread import Reader
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import calibration_error, reliability
from wildread.parallel import usable_cores

CHUNK = 500
"""The engines take turns this many crops at a time, so that both meet the same machine."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="+", type=Path)
parser.add_argument("--model", default="vst")
parser.add_argument("--threads", type=int, default=usable_cores())
parser.add_argument("--plot", type=Path, help="where to draw the reliability plot")
options = parser.parse_args()

sets = load_sets(options.labels)
engines = {
    "wildread": wildread_engine(Reader(options.model, threads=options.threads)),
    "rapidocr": rapidocr_engine(options.threads),
}
seconds = dict.fromkeys(engines, 0.0)
answers = {engine: {name: [] for name in sets} for engine in engines}
for read in engines.values():
    read(next(iter(sets.values())).crops[:60])  # warm up
for name, (crops, _) in sets.items():
    for first in range(0, len(crops), CHUNK):
        for engine, read in engines.items():
            time.sleep(0.3)  # lets the other engine's threads stop spinning
            start = time.perf_counter()
            answers[engine][name] += read(crops[first : first + CHUNK])
            seconds[engine] += time.perf_counter() - start

report = {"threads": options.threads, "crops": sum(len(each.crops) for each in sets.values())}
figure = Figure(figsize=(4.6, 4.4), layout="constrained")
axes = figure.subplots()
axes.plot([0, 1], [0, 1], ":", color="grey")
for engine, by_set in answers.items():
    report[engine] = {"crops_a_second": round(report["crops"] / seconds[engine], 1)}
    for protocol in (Protocol.P36, Protocol.P94):
        scores = {name: accuracy(sets[name].labels, by_set[name], protocol) for name in sets}
        report[engine][f"protocol_{protocol}"] = scores | {"mean": round(fmean(scores.values()), 2)}
    judged = [
        (confidence, Protocol.P36.normalise(text) == Protocol.P36.normalise(label))
        for name in sets
        for (text, confidence), label in zip(by_set[name], sets[name].labels, strict=True)
        if not Protocol.P36.skips(label)
    ]
    confidences, right = zip(*judged, strict=True)
    error = report[engine]["calibration_error"] = round(calibration_error(confidences, right), 2)
    accepted = [hit for confidence, hit in judged if confidence >= 0.9]
    report[engine]["confidence_0.9_or_more"] = {
        "share": round(100 * len(accepted) / len(judged), 1),
        "accuracy": round(100 * fmean(accepted), 1),
    }
    _, said, seen = zip(*reliability(confidences, right), strict=True)
    axes.plot(said, seen, "o-", label=f"{engine}: error {error:.1f} points")
report["speed_ratio"] = round(seconds["rapidocr"] / seconds["wildread"], 2)
print(json.dumps(report, indent=1))
if options.plot:
    axes.set(xlabel="confidence", ylabel="share right", aspect="equal")
    axes.legend()
    figure.savefig(options.plot, dpi=100)
