"""Draw the crops in examples/. usage: python scripts/draw_examples.py FONT_FOLDER"""

import itertools
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from wildread.synth.fonts import FontPool
from wildread.synth.generator import Generator

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CROPS = {  # file: the generator's kind, the wording that it asks for, the text, and quarter turns
    "bakery": ("word", "token", "Bakery", 0),
    "cafe": ("word", "token", "Café", 0),
    "display": ("display", "display", "36.8", 0),
    "parking": ("phrase", "phrase", "NO PARKING", 0),
    "plate": ("plate", "plate", "KX57 TRM", 0),
    "receipt": ("receipt", "receipt_line", "TOTAL £17.05", 0),
    "sideways": ("word", "token", "LIBRARY", 1),
    "stacked": ("stacked", "token", "HOTEL", 0),
}

font_pool, rows = FontPool(sys.argv[1:]), []
(EXAMPLES / "crops").mkdir(parents=True, exist_ok=True)
for name, (kind, sampler, text, rotation) in CROPS.items():
    generator = Generator(font_pool, name, shares={kind: 1})
    with patch.object(generator.sampler, sampler, return_value=text):
        drawn = [sample.image for sample in itertools.islice(generator, 8) if sample.text == text]
    image = max(drawn, key=lambda image: min(image.shape[:2]) * image.std((0, 1)).mean())  # the crispest
    Image.fromarray(np.rot90(image, rotation)).save(EXAMPLES / "crops" / f"{name}.png")
    rows.append(f"crops/{name}.png\t{text}\n")
(EXAMPLES / "labels.tsv").write_text("".join(rows), "utf-8")
