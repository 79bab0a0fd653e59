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
        self._sessions: dict[tuple[object, ...], onnxruntime.InferenceSession] = {}
        self._lock = threading.Lock()

    def session(self, graph: str, **sizes: int) -> onnxruntime.InferenceSession:
        """A session for each input size, so that shapes and position codes are worked out just once."""
        key = graph, *sizes.values()
        if key not in self._sessions:
            with self._lock:
                if key not in self._sessions:
                    self._sessions[key] = _open(*self._graphs[graph], sizes)
        return self._sessions[key]

    def encode(self, image: Pixels, outputs: list[str]) -> list[Table]:
        session = self.session("encoder", batch=1, height=image.shape[0], width=image.shape[1])
        return [output[0] for output in session.run(outputs, {"images": image[None]})]

    def decode(self, memory: Table, tokens: Table) -> Table:
        inputs = {"memory": np.repeat(memory[None], len(tokens), 0), "tokens": tokens}
        return self.session("decoder").run(["slots"], inputs)[0]

    def detect(self, image: Pixels) -> list[Pixels]:
        return [output[0] for output in self.session("detector").run(None, {"images": image[None]})]


def _open(graph: Path, content: bytes, sizes: dict[str, int]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    for axis, size in sizes.items():
        options.add_free_dimension_override_by_name(axis, size)
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise ModelError(f"{graph}: can't be loaded ({' '.join(str(error).split())})") from None
