"""The interface that a network runs behind, and its ONNX Runtime back end.

Every image runs alone and on one thread, and a reader's threads each take their own crops. So no
batch or thread count can change a sum's order, or a result.
"""

import threading
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime

from wildread.errors import ModelError
from wildread.imaging.prepare import Pixels
from wildread.text.ctc import Table


class Backend(Protocol):
    def encode(self, image: Pixels, outputs: list[str]) -> list[Table]:
        """Some of the encoder's outputs for one prepared image, without the batch axis."""

    def decode(self, memory: Table, tokens: Table) -> Table:
        """STRTrans's log-probabilities (text, slot, class) for rows of tokens, all about one image."""


class OnnxBackend:
    def __init__(self, graphs: dict[str, Path]) -> None:
        # Read now, as a folder may be replaced while a reader is in use.
        self._graphs = {graph: (path, path.read_bytes()) for graph, path in graphs.items()}
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()

    def session(self, graph: str) -> onnxruntime.InferenceSession:
        """One for all input sizes. A session for each has its own copy of the weights, and they crowd the cache."""
        if graph not in self._sessions:
            with self._lock:
                if graph not in self._sessions:
                    self._sessions[graph] = _open(*self._graphs[graph])
        return self._sessions[graph]

    def encode(self, image: Pixels, outputs: list[str]) -> list[Table]:
        return [output[0] for output in self.session("encoder").run(outputs, {"images": image[None]})]

    def decode(self, memory: Table, tokens: Table) -> Table:
        inputs = {"memory": np.repeat(memory[None], len(tokens), 0), "tokens": tokens}
        return self.session("decoder").run(["slots"], inputs)[0]

    def detect(self, image: Pixels) -> list[Pixels]:
        return [output[0] for output in self.session("detector").run(None, {"images": image[None]})]


def _open(graph: Path, content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise ModelError(f"{graph}: can't be loaded ({' '.join(str(error).split())})") from None
