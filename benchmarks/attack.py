"""How strong the attack is: accuracy by budget and steps, and how far its images fool the other paper's network.

usage: python benchmarks/attack.py LABELS BUDGETxSTEPS... [--model M] [--alone] [--every N]
"""

import argparse
import itertools
import json
import shutil
import tempfile
from pathlib import Path

from sets import accuracy

from wildread import Reader
from wildread.data.labels import read_labels
from wildread.evaluation.attack import AttackScore, attack_crop, attack_figures, open_attacker
from wildread.evaluation.protocols import Protocol
from wildread.modelzoo.folder import locate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", type=Path)
parser.add_argument("attacks", nargs="+", help="such as 2x20")
parser.add_argument("--model", default="vst")
parser.add_argument("--alone", action="store_true", help="without the line recogniser")
parser.add_argument("--every", type=int, default=6)
options = parser.parse_args()

crops = list(itertools.islice(read_labels(options.labels), 0, None, options.every))
crops = [crop for crop in crops if not Protocol.P36.skips(crop.text)]
with tempfile.TemporaryDirectory() as folder:  # a copy of a shipped model has no line recogniser
    reader, other = (
        Reader(shutil.copytree(locate(model), Path(folder) / str(number)) if options.alone else model)
        for number, model in enumerate([options.model, "vst" if options.model == "strtrans" else "strtrans"])
    )
    for attack in options.attacks:
        (budget, steps), score = map(int, attack.split("x")), AttackScore()
        attacker = open_attacker(reader, steps)
        trials = [attack_crop(attacker, Protocol.P36, budget, crop) for crop in crops]
        for trial in trials:
            score.add(trial)
        readings = other.read_crops(trial.attack.pixels for trial in trials)
        transfer = accuracy([crop.text for crop in crops], [(each.text, each.confidence) for each in readings])
        row = {"budget": budget, "steps": steps, "crops": score.count, **attack_figures([score]), "other": transfer}
        print(json.dumps(row), flush=True)
