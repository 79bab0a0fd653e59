"""Small inputs of kinds that OCR tools get wrong, and displays whose decimal point they lose.

usage: python benchmarks/cases.py CASES.jsonl DISPLAY_LABELS
A case has the `file`, its `kind`, the `call` (read or crop) and the text that we `want`.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from sets import load_sets

from wildread import Reader
from wildread.text.normalise import plain_punctuation


def plain(text):
    """Dot leaders may stay or go."""
    return " ".join(re.sub(r"\.{4,}", " ", plain_punctuation(text)).split())


reader, labels = Reader(), Path(sys.argv[1])
cases, wrong, sure_and_wrong = [json.loads(line) for line in labels.read_text("utf-8").splitlines()], Counter(), []
for case in cases:
    result = (reader.read if case["call"] == "read" else reader.read_crop)(labels.parent / case["file"])
    first, _, rest = case["want"].partition("\n")
    wanted = [case["want"], *[f"{rest} {first}"] * (case["kind"] == "mixed-orientation")]  # a note may come last
    if plain(result.text) not in map(plain, wanted):
        wrong[case["kind"]] += 1
        sure_and_wrong += [case["file"]] * (result.confidence >= 0.9)

((crops, texts),) = load_sets([Path(sys.argv[2])]).values()
decimals = [(reading, text) for reading, text in zip(reader.read_crops(crops), texts, strict=True) if "." in text]
lost = [reading.confidence for reading, _ in decimals if reading.text and "." not in reading.text]
report = {"cases": len(cases), "right": len(cases) - wrong.total(), "wrong": wrong, "sure_and_wrong": sure_and_wrong}
report["displays"] = {"decimals": len(decimals), "lost_point": len(lost), "sure": sum(c >= 0.9 for c in lost)}
print(json.dumps(report, indent=1))
