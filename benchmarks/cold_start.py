"""Time and peak memory of a new process that reads one crop, beside RapidOCR. Linux only.

usage: python benchmarks/cold_start.py [IMAGE]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

RUNS = 7
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as wildread sets it, so that the peer has the same start
image = sys.argv[1] if sys.argv[1:] else str(Path(__file__).resolve().parents[1] / "examples/crops/bakery.png")
PROGRAMS = {
    "wildread": "import sys, wildread; assert wildread.Reader().read_crop(sys.argv[1]).text",
    "rapidocr": (
        "import sys, rapidocr; ocr = rapidocr.RapidOCR(params={'Global.log_level': 'error'});"
        "assert ocr(sys.argv[1], use_det=False, use_cls=False).txts[0]"
    ),
}


def measure(program: str) -> tuple[float, float]:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", program, image]).pid, 0)
    if status:
        sys.exit(f"failed: {program}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


runs = [{name: measure(program) for name, program in PROGRAMS.items()} for _ in range(RUNS)]
report = {
    name: {
        "seconds": round(median(run[name][0] for run in runs), 3),
        "megabytes": round(median(run[name][1] for run in runs)),
    }
    for name in PROGRAMS
}
print(json.dumps(report, indent=1))
