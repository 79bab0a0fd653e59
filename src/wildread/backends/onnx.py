"""The ONNX Runtime back end. A call runs on one thread, so no thread count can change a sum's order, or a result."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnxruntime

from wildread.backends.base import Backend
from wildread.errors import ModelError
from wildread.text.ctc import Table

onnxruntime.disable_telemetry_events()  # on Windows, older releases ignore ORT_DISABLE_TELEMETRY


class OnnxBackend(Backend):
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

    def run_together(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None) -> list[Table]:
        return list(self.session(graph).run(outputs, inputs))


def _open(graph: Path, content: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise ModelError(f"{graph}: can't be loaded ({' '.join(str(error).split())})") from None
