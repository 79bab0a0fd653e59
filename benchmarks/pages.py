"""Clean drawn pages, as in screenshots, beside RapidOCR: the words found, scored exactly, and their order.

usage: python benchmarks/pages.py --fonts FOLDER [--seed N]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from engines import rapidocr_pipeline
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Indel

from wildread import Reader
from wildread.data.rng import Rng
from wildread.parallel import usable_cores
from wildread.synth.text_sampler import TextSampler

FONTS = "DejaVuSans.ttf DejaVuSerif.ttf DejaVuSansMono.ttf Arimo-Regular.ttf Tinos-Regular.ttf Carlito-Regular.ttf"
SIZES = 12, 14, 16, 20, 28


def pages(folder, seed):
    """Each page's kind, pixels and words in order."""
    rng = Rng(seed)
    sampler, fonts = TextSampler(rng), [min(folder.rglob(name)) for name in FONTS.split()]
    columns = [sampler.word, lambda: str(rng.randrange(10)), sampler.date, sampler.price]
    kinds = {
        "prose": lambda: [f"{sampler.phrase()} {sampler.phrase()}".capitalize()],
        "table": lambda: [cell() for cell in columns],
        "digits": lambda: [str(rng.randrange(10)) for _ in columns],
    }
    for kind, row in kinds.items():
        for size in SIZES * 2:
            font, words = ImageFont.truetype(rng.choice(fonts), size), []
            ink, paper = rng.choice([("black", "white"), ("#333", "#f4f4f4"), ("#ddd", "#222")])
            page = Image.new("RGB", (1280, 720), paper)
            for number in range(8):
                for column, text in enumerate(row()):
                    ImageDraw.Draw(page).text((30 + 310 * column, 40 + 1.6 * size * number), text, ink, font)
                    words += text.split()
            yield kind, np.asarray(page), words


def measure(read, drawn):
    counts = {}
    for kind, page, words in drawn:
        said = read(page).split()
        right = 2 * (Counter(said) & Counter(words)).total()
        counts[kind] = counts.get(kind, 0) + np.array([right, Indel.similarity(said, words), len(said) + len(words)])
    return {
        kind: {"word_f1": round(100 * right / total, 1), "in_order": round(100 * ordered / total, 1)}
        for kind, (right, ordered, total) in counts.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fonts", type=Path, required=True, help="as scripts/install-fonts.sh fills it")
    parser.add_argument("--seed", type=int, default=0, help="settings were chosen on 1")
    options = parser.parse_args()
    reader, ocr = Reader(), rapidocr_pipeline(usable_cores())
    engines = {
        "wildread": lambda page: reader.read(page).text,
        "rapidocr": lambda page: " ".join(ocr(np.ascontiguousarray(page[..., ::-1])).txts or ()),
    }
    drawn = list(pages(options.fonts, options.seed))
    print(json.dumps({name: measure(read, drawn) for name, read in engines.items()}, indent=1))
