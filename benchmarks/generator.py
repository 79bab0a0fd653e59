"""Crops drawn a second on one core, for each 5,000 in turn: the glyph cache fills as it goes.

usage: python benchmarks/generator.py [FONT_FOLDER...]
"""

import itertools
import sys
import time

import cv2

from wildread.synth.fonts import FontPool
from wildread.synth.generator import Generator

LOT = 5000

cv2.setNumThreads(0)
generator = Generator(FontPool(sys.argv[1:]))
for _ in range(3):
    start = time.thread_time()
    drawn = sum(1 for _ in itertools.islice(generator, LOT))
    print(round(drawn / (time.thread_time() - start)))
