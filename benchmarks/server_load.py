"""Many clients send `wildread serve` a mix of crops, photos and broken requests. Linux only.

usage: python benchmarks/server_load.py CROPS PHOTOS [--requests 5000] [--clients 16]

CROPS and PHOTOS are Parquet files with an `image` column, or folders of them. It fails unless every good reply
equals the library's, and every broken request gets its 4xx. The clients share the machine with the server.
"""

import argparse
import http.client
import itertools
import json
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pyarrow.parquet

from wildread import Reader

PHOTO_SHARE, CONSTRAINED_SHARE, BROKEN_SHARE = 0.02, 0.08, 0.1
CONSTRAINTS = [{"allow": "0123456789"}, {"pattern": "[A-Z]+"}, {"lexicon": ["Hotel", "Street", "Coffee", "Inn"]}]


class Call(NamedTuple):
    kind: str
    query: dict[str, Any]
    body: bytes
    status: int = 200
    row: dict[str, Any] | None = None


def images_in(path: Path, most: int, rng: random.Random) -> list[bytes]:
    files = sorted(path.glob("*.parquet")) if path.is_dir() else [path]
    cells = [cell for file in files for cell in pyarrow.parquet.read_table(file, columns=["image"])["image"]]
    return [cell["bytes"].as_py() for cell in rng.sample(cells, min(most, len(cells)))]


def form(image: bytes) -> bytes:
    return b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n%b\r\n--edge--\r\n' % image


def broken(image: bytes, rng: random.Random) -> Call:
    return rng.choice(
        [
            Call("broken", {}, form(b""), 415),
            Call("broken", {}, form(b"<html>" + image), 415),
            Call("broken", {}, form(image[: len(image) // 2]), 422),
            Call("broken", {}, image, 400),
            Call("broken", {"pattern": "(a"}, form(image), 422),
            Call("broken", {"model": "../vst"}, form(image), 422),
        ]
    )


def plan(crops: Path, photos: Path, count: int) -> list[Call]:
    """The requests, each with the library's own answer."""
    rng, reader = random.Random(0), Reader()
    constrained, some_photos, bad = (round(count * s) for s in (CONSTRAINED_SHARE, PHOTO_SHARE, BROKEN_SHARE))
    calls = [
        Call("photo", {}, form(image), row=reader.read(image).to_dict())
        for image in itertools.islice(itertools.cycle(images_in(photos, some_photos, rng)), some_photos)
    ]
    for n, image in zip(range(count - some_photos), itertools.cycle(images_in(crops, count, rng))):
        asked = rng.choice(CONSTRAINTS) if n < bad + constrained else {}
        if n < bad:
            calls.append(broken(image, rng))
        else:
            calls.append(Call("crop", asked | {"crop": 1}, form(image), row=reader.read_crop(image, **asked).to_dict()))
    rng.shuffle(calls)
    return calls


def megabytes(pid: int, field: str) -> int:
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def load(address: str, pid: int, calls: list[Call], clients: int) -> dict[str, Any]:
    own = threading.local()

    def send(call: Call) -> tuple[int, bytes, float]:
        if not hasattr(own, "connection"):
            own.connection = http.client.HTTPConnection(address, timeout=300)
        start, headers = time.perf_counter(), {"Content-Type": "multipart/form-data; boundary=edge"}
        own.connection.request("POST", f"/v1/read?{urlencode(call.query, doseq=True)}", call.body, headers)
        reply = own.connection.getresponse()
        return reply.status, reply.read(), time.perf_counter() - start

    replies, memory, start = [], [], time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        for reply in pool.map(send, calls):
            replies.append(reply)
            if len(replies) % max(len(calls) // 10, 1) == 0:
                memory.append(megabytes(pid, "VmRSS"))
    seconds = time.perf_counter() - start

    waits, wrong = {}, 0
    for call, (status, body, wait) in zip(calls, replies, strict=True):
        waits.setdefault(call.kind, []).append(1000 * wait)
        row = json.loads(body)
        wrong += status != call.status or not (row == {"path": "a"} | call.row if call.row else row.get("error"))
    return {
        "statuses": dict(sorted(Counter(status for status, _, _ in replies).items())),
        "wrong replies": wrong,
        "seconds": round(seconds, 1),
        "crops a second": round(len(waits["crop"]) / seconds, 1),
        "milliseconds": {
            kind: {"count": len(each), "p50": round(np.median(each)), "p99": round(np.percentile(each, 99))}
            for kind, each in sorted(waits.items())
        },
        "megabytes after each tenth": memory,
        "peak megabytes": megabytes(pid, "VmHWM"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crops", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=16)
    given = parser.parse_args()

    mixed = plan(given.crops, given.photos, given.requests)
    runs = {"mixed": mixed, "crops alone": [call for call in mixed if call.kind == "crop"]}
    command = [sys.executable, "-m", "wildread", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (found := re.search(r"http://(\S+)", first_line := server.stderr.readline())):
                sys.exit(first_line)
            threading.Thread(target=lambda: sys.stderr.writelines(server.stderr), daemon=True).start()
            report = {name: load(found[1], server.pid, calls, given.clients) for name, calls in runs.items()}
        finally:
            server.terminate()
    print(json.dumps(report, indent=1))
    sys.exit(any(run["wrong replies"] for run in report.values()))
