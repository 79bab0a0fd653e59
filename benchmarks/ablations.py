"""Both papers' ablations, at equal samples and from one trained ConvNet. Each row is read by the paper's own head.

Run it again to go on after a stop, and with a new folder for a new start.
Rows may be shared among processes, one a core.

usage: python benchmarks/ablations.py LABELS... --out FOLDER [--rows NAME...] [--start MODEL]
"""

import argparse
import json
import tempfile
from dataclasses import fields, replace
from pathlib import Path
from statistics import fmean

from sets import accuracy, load_sets
from torch import nn

from wildread.backends.onnx import OnnxBackend
from wildread.export.onnx import write_graphs
from wildread.export.recogniser import RecogniserExporter
from wildread.modelzoo.configs import RecogniserConfig
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.training.checkpoint import RunFolder
from wildread.training.recipe import read_recipe
from wildread.training.train import fit, make_accelerator

RECIPE = Path(__file__).parents[1] / "recipes" / "vst-ablation.toml"
VST_B = {"semantic_layers": 0}
VST = {
    "CV": VST_B | {"aligner": False, "interaction_layers": 0, "ctc_head": True},
    "CVA1": VST_B | {"interaction_layers": 0},
    "CVA1IA2": VST_B,
    "CVA1IA2S": {},
}
LAYOUTS = (
    "sa-ff+sa-ff+sa-ff+sa-ff+sa-ff", "sa+sa-ff+sa+sa-ff+sa+sa-ff", "sa+sa-ff+sa-ff", "sa+sa-ff+sa-ff+sa-ff",
    "sa+sa-ff+sa+sa-ff",
)  # fmt: skip
STRTRANS = {layout: {"encoder": layout, "rectify": False} for layout in LAYOUTS}
STRTRANS["TPS++"] = {"encoder": "sa+sa-ff+sa-ff", "rectify": True}
ADAM = read_recipe(RECIPE.with_name("strtrans-paper.toml")).optimiser
OPTIMISERS = {"Adam": ADAM, "AdamW": ADAM.model_copy(update={"name": "adamw"})}
STRTRANS |= dict.fromkeys(OPTIMISERS, STRTRANS["sa+sa-ff+sa-ff"])
SECOND_SEEDS = ("CVA1IA2S@1", "sa+sa-ff+sa-ff@1")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="+", type=Path)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--rows", nargs="+", default=[*VST, *STRTRANS, *SECOND_SEEDS], help="each NAME or NAME@SEED")
parser.add_argument("--start", default="vst", help="the VST whose ConvNet and sizes every row takes")
options = parser.parse_args()

base = read_recipe(RECIPE).model_copy(update={"start": options.start})
groups = {"val": load_sets(base.validation.real), "test": load_sets(options.labels)}
accelerator = make_accelerator()


def model_settings(name):
    if name in VST:
        return base.model | VST[name]
    shared = {field.name: getattr(base.network(), field.name) for field in fields(RecogniserConfig)}
    return {"preset": "strtrans-compact"} | shared | STRTRANS[name]


def report(row, network):
    result = {"row": row, "parameters": sum(parameter.numel() for parameter in network.parameters())}
    with tempfile.TemporaryDirectory() as folder:
        backend = OnnxBackend(write_graphs(RecogniserExporter.graphs(network.cpu()), Path(folder)))
    decoding = Decoding.CTC if network.config.ctc_head else Decoding.PAPER  # both are greedy
    pipeline = TextRecogniser(RecognitionModel(backend, network.config), rotate=False, decoding=decoding)
    for group, members in groups.items():
        scores = {
            name: accuracy(labels, [(pipeline.read(crop).text, 0) for crop in crops])
            for name, (crops, labels) in members.items()
        }
        result[group] = scores | {"mean": round(fmean(scores.values()), 2)}
    print(json.dumps(result), flush=True)


for row in options.rows:
    name, _, seed = row.partition("@")
    optimiser = OPTIMISERS.get(name, base.optimiser)
    recipe = base.model_copy(update={"model": model_settings(name), "optimiser": optimiser, "seed": int(seed or 0)})
    (options.out / row).mkdir(parents=True, exist_ok=True)
    network = fit(recipe, RunFolder(options.out / row), accelerator, lambda *_: None, RECIPE).network
    report(row, network)
    if name == "CVA1IA2":  # one network gives both of the paper's rows
        network.config = replace(network.config, read_from="secondary")
        network.classifiers = nn.ModuleList(reversed(network.classifiers))
        report(f"{row}/secondary", network)
