"""What the prior costs, invented text, turned crops, steadiness and lexicons.

usage: python benchmarks/trust.py LABELS... --scenes FOLDER --fonts FOLDER [--turn SET] [--model M]
"""

import argparse
import itertools
import json
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import wordfreq
from engines import rapidocr_engine, wildread_engine
from sets import CropSet, accuracy, load_sets

from wildread import Reader
from wildread.data.backgrounds import text_free_patches
from wildread.data.rng import Rng
from wildread.evaluation.protocols import Protocol
from wildread.modelzoo.folder import WORDS, ModelFolder
from wildread.synth.fonts import FontPool
from wildread.synth.generator import Generator
from wildread.text.word_table import WordTable

DRAWN = 600
STEMS = "ash bark brad cald dun farn gold hart kirk lang mar north ober pem rad stan thorn wain west wood"
ENDINGS = "berg by croft dale er ez field ford ham ini ley man ov ski son stein ton well wick worth"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labels", nargs="+", type=Path)
parser.add_argument("--scenes", type=Path, required=True, help="scene Parquet files to cut text-free patches from")
parser.add_argument("--fonts", required=True)
parser.add_argument("--turn", default="svt", help="the set to turn each way")
parser.add_argument("--model", default="vst")
options = parser.parse_args()

sets, reader = load_sets(options.labels), Reader(options.model)
read, read_plainly = wildread_engine(reader), wildread_engine(Reader(options.model, prior=False))
listed, font_pool, rng = WordTable.read(ModelFolder(options.model).file(WORDS)), FontPool([options.fonts]), Rng(0)
common = [word for word in wordfreq.top_n_list("en", 5000) if len(word) > 3 and word.isalpha()]


def drawn(texts: list[str]) -> CropSet:
    generator = Generator(font_pool, "trust", shares={"word": 1})
    with patch.object(generator.sampler, "token", side_effect=itertools.cycle(texts)):
        samples = list(itertools.islice(generator, len(texts)))
    return CropSet([sample.image for sample in samples], [sample.text for sample in samples])


def misspelt() -> str:
    word = rng.choice(common)
    place = rng.randrange(1, len(word))
    slip = rng.choice(["", word[place] * 2, rng.choice("aeiounrst")])
    return rng.choice([str.upper, str.capitalize, str.lower])(word[:place] + slip + word[place + 1 :])


def surname() -> str:
    return rng.choice([str.upper, str.capitalize])(rng.choice(STEMS.split()) + rng.choice(ENDINGS.split()))


def prior_costs() -> dict[str, dict[str, float]]:
    real = [
        (crop, label)
        for each in sets.values()
        for crop, label in zip(*each, strict=True)
        if not (listed.zipf(label.lower()) or listed.zipf(Protocol.P36.normalise(label)))
    ]
    sampler = Generator(font_pool, "codes").sampler
    groups = {
        "real_unlisted": CropSet(*map(list, zip(*real, strict=True))),
        "drawn_codes": drawn([sampler.code() for _ in range(DRAWN)]),
        "drawn_surnames": drawn([surname() for _ in range(DRAWN)]),
        "drawn_misspelt": drawn(
            [word for word in (misspelt() for _ in range(2 * DRAWN)) if not listed.zipf(word.lower())][:DRAWN]
        ),
    }
    return {
        name: {
            "crops": len(crops),
            "prior": accuracy(labels, read(crops)),
            "none": accuracy(labels, read_plainly(crops)),
        }
        for name, (crops, labels) in groups.items()
    }


def invented_text() -> dict[str, object]:
    patches = list(text_free_patches(options.scenes))
    report: dict[str, object] = {"patches": len(patches)}
    for name, engine in (("wildread", read), ("rapidocr", rapidocr_engine(reader.threads))):
        answers = engine(patches)
        report[name] = {
            "any_text": round(100 * fmean(bool(text.strip()) for text, _ in answers), 2),
            "over_0.5": round(100 * fmean(bool(text.strip()) and chance > 0.5 for text, chance in answers), 2),
        }
    return report


def turns() -> dict[int, float]:
    crops, labels = sets[options.turn]
    return {90 * n: accuracy(labels, read([np.rot90(crop, n) for crop in crops])) for n in range(4)}


def changed_results() -> dict[str, int]:
    crops = [crop for each in sets.values() for crop in each.crops[:150]]
    alone = [*map(Reader(options.model, threads=1).read_crop, crops)]
    together = Reader(options.model, threads=7).read_crops(crops[::-1])[::-1]
    return {"crops": len(crops), "changed": sum(a != b for a, b in zip(alone, together, strict=True))}


def with_lexicons() -> dict[str, float]:
    known = set(reader.alphabet).issuperset
    return {
        name: accuracy(labels, wildread_engine(reader, lexicon=list(filter(known, labels)))(crops))
        for name, (crops, labels) in sets.items()
    }


measures = (prior_costs, invented_text, turns, changed_results, with_lexicons)
print(json.dumps({measure.__name__: measure() for measure in measures}, indent=1))
