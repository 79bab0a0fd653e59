"""Synthetic signs in several languages, and with glyphs outside the alphabet, in fonts that no model was trained on.

usage: python benchmarks/alphabets.py FONTS --trained-on FONTS
Every language is drawn in the same fonts: those that have all its letters, and no family in common with the others.
"""

import argparse
import itertools
import json
from statistics import fmean
from unittest.mock import patch

from wildread import Reader
from wildread.data.rng import Rng
from wildread.synth.fonts import FontPool, has_glyphs
from wildread.synth.generator import Generator
from wildread.synth.text_sampler import TextSampler, frequent_words
from wildread.text.alphabet import UNKNOWN
from wildread.text.scripts import to_classes

COUNT, LANGUAGES = 1000, ("en", "pl", "ru", "el")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fonts")
parser.add_argument("--trained-on", required=True)
parser.add_argument("--model", default="vst")
options = parser.parse_args()

seen = {font.family for font in FontPool([options.trained_on]).latin}
fonts = [font for font in FontPool([options.fonts]).latin if font.family not in seen and has_glyphs(font, "ŁęЯжΩά")]
with patch("wildread.synth.fonts._packed", return_value=fonts):
    font_pool, reader, rng = FontPool(), Reader(options.model), Rng(0)


def read(token):
    generator = Generator(font_pool, "alphabets", shares={"word": 1}, european=True)
    with patch.object(generator.sampler, "token", token):
        signs = list(itertools.islice(generator, COUNT))
    return list(zip(reader.read_crops(sign.image for sign in signs), (sign.text for sign in signs), strict=True))


def accuracy(language):
    """Case aside. A word of look-alike letters alone, such as `ΚΑΙ`, may come back in any script."""
    words = [word for word in frequent_words(language)[0] if 2 < len(word) < 11 and word.isalpha()]
    pairs = read(lambda: TextSampler(rng)._case()(rng.choice(words)))
    return 100 * fmean(to_classes(reading.text.upper()) == to_classes(label.upper()) for reading, label in pairs)


unknown = [reading for reading, _ in read(TextSampler(rng, european=True).with_unknown_glyph)]
report = {
    "families": sorted({font.family for font in fonts}),
    "accuracy": {language: round(accuracy(language), 1) for language in LANGUAGES},
    "unknown_glyph_unmarked_over_0.5": 100 * fmean(r.confidence >= 0.5 and UNKNOWN not in r.text for r in unknown),
}
print(json.dumps(report, indent=1))
