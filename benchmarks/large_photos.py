"""Time and peak memory of `wildread read` on very large images with small text. Linux only.

usage: python benchmarks/large_photos.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

SIZES = (8000, 6000), (600, 12000)
LINES = [f"Order {number}" for number in range(1000, 1740, 37)]


def draw(size: tuple[int, int], path: Path) -> None:
    """Stored on its side, as a phone does, since turning it back takes another copy."""
    image, exif = Image.new("RGB", size, "white"), Image.Exif()
    for number, line in enumerate(LINES):
        place = [20 + (side - 140) * number / len(LINES) for side in size]
        ImageDraw.Draw(image).text(place, line, "black", ImageFont.load_default(16))
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, quality=90, exif=exif)


if __name__ == "__main__":
    report = {}
    # Another process draws, as a child's peak starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        for size in SIZES:
            pool.submit(draw, size, path := Path(folder) / "large.jpg").result()
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "wildread", "read", path], stdout=subprocess.PIPE, text=True
            )
            read, usage = child.stdout.read().splitlines(), os.wait4(child.pid, 0)[2]
            report["{}x{}".format(*size)] = {
                "lines_right": f"{len(set(read) & set(LINES))} of {len(LINES)}",
                "seconds": round(time.perf_counter() - start, 1),
                "megabytes": round(usage.ru_maxrss / 1024),
            }
    print(json.dumps(report, indent=1))
