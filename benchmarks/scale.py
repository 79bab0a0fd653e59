"""How the time and peak memory of `wildread read FOLDER --crop --out` grow with the number of crops. Linux only.

The crops are hard links to a few short, plain words, all in one folder: the hardest case for the walk's memory.

usage: python benchmarks/scale.py [SMALL LARGE] [OPTIONS FOR wildread read]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

WORDS = ["BAR", "TEA", "EAT", "CAR"]
LINKS = 10_000  # to one file; some file systems allow no more than 32,000
counts = [int(count) for count in sys.argv[1:3]] or [10_000, 100_000]


def fill(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        word = WORDS[number % len(WORDS)]
        source = folder.parent / f"{word}-{number // LINKS}.png"
        if not source.exists():
            crop = Image.new("L", (64, 32), 255)
            ImageDraw.Draw(crop).text((32, 16), word, 0, ImageFont.load_default(28), anchor="mm")
            crop.save(source)
        os.link(source, f"{folder}/{number:07}.png")


def measure(folder: Path, out: Path, *options: str) -> dict[str, float]:
    command = [sys.executable, "-m", "wildread", "read", "--crop", folder, "--out", out, *options, *sys.argv[3:]]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {command}")
    with out.open("rb") as rows:
        return {
            "rows": sum(1 for _ in rows),
            "seconds": round(seconds, 2),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
            "megabytes": round(usage.ru_maxrss / 1024, 1),
        }


report = {}
for count in counts:
    with tempfile.TemporaryDirectory() as work:
        folder, out = Path(work, "crops"), Path(work, "results.jsonl")
        fill(folder, count)
        report[count] = {"read": measure(folder, out), "resume_when_done": measure(folder, out, "--resume")}
    if any(run["rows"] != count for run in report[count].values()):
        sys.exit(f"not one row a crop: {report[count]}")
small, large = (report[count]["read"] for count in counts)
growth = {measure: round(large[measure] / small[measure], 2) for measure in small}
print(json.dumps({**report, "growth": growth}, indent=1))
