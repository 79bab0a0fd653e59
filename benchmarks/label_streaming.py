"""Time and peak memory for one shuffled pass over a large LMDB and a large Parquet file, as training makes it.

python benchmarks/label_streaming.py SCRATCH_FOLDER
"""

import json
import multiprocessing
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SIZES = (100_000, 1_000_000)
IMAGE_BYTES = 400
"""The images are noise, and aren't decoded."""


def write_lmdb(path: Path, rows: int) -> None:
    import lmdb

    with lmdb.open(str(path), subdir=False, map_size=1 << 32, sync=False) as file, file.begin(write=True) as writing:
        writing.cursor().putmulti((b"image-%09d" % n, random.randbytes(IMAGE_BYTES)) for n in range(1, rows + 1))
        writing.cursor().putmulti((b"label-%09d" % n, b"%d" % n) for n in range(1, rows + 1))
        writing.put(b"num-samples", b"%d" % rows)


def write_parquet(path: Path, rows: int) -> None:
    """As one row group, which is pyarrow's default and the hardest to stream."""
    import pyarrow.parquet

    images = pyarrow.array([random.randbytes(IMAGE_BYTES) for _ in range(rows)])
    columns = {"image": pyarrow.StructArray.from_arrays([images], ["bytes"]), "text": list(map(str, range(rows)))}
    pyarrow.parquet.write_table(pyarrow.table(columns), path)


def one_pass(path: Path) -> dict[str, float]:
    from wildread.data.labels import LabelSet
    from wildread.data.rng import Rng
    from wildread.data.shuffled import shuffled

    start = time.process_time()
    rows = sum(1 for _ in shuffled([LabelSet(path)], Rng(0)))
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return {"rows": rows, "cpu_seconds": round(time.process_time() - start, 1), "peak_mb": int(peak) // 1024}


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        for name, write in (("lmdb", write_lmdb), ("parquet", write_parquet)):
            for rows in SIZES:
                with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
                    fresh.submit(write, path := Path(folder, name), rows).result()
                    result = {"format": name, "file_mb": path.stat().st_size >> 20}
                    print(json.dumps(result | fresh.submit(one_pass, path).result()), flush=True)


if __name__ == "__main__":
    main()
