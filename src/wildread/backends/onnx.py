"""The ONNX Runtime back end. A call runs on one thread, so no thread count can change a sum's order, or a result."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from wildread.backends.base import Backend
from wildread.backends.sequence_map import in_sequence_map, mapped_name
from wildread.errors import ModelError
from wildread.modelzoo.configs import Config, LineConfig, RecogniserConfig
from wildread.modelzoo.folder import CONFIG, ModelFolder
from wildread.text.ctc import Table

onnxruntime.disable_telemetry_events()  # on Windows, older releases ignore ORT_DISABLE_TELEMETRY


class OnnxBackend(Backend):
    def __init__(self, graphs: dict[str, Path]) -> None:
        # Read now, as a folder may be replaced while a reader is in use.
        self._graphs = {graph: (path, path.read_bytes()) for graph, path in graphs.items()}
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self._mapped: dict[str, onnxruntime.InferenceSession | None] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, folder: ModelFolder) -> OnnxBackend:
        backend = cls({graph: folder.file(name) for graph, name in folder.graphs.items()})
        if not folder.checksums:  # or else export has checked just these graphs against just these settings
            backend._check_shapes(folder)
        return backend

    def _check_shapes(self, folder: ModelFolder) -> None:
        """Run each graph once, and see that it has the outputs and the classes that the folder's settings promise."""
        given: dict[str, Table] = {"images": np.zeros((1, 32, 64, 3), np.uint8), "tokens": np.zeros((1, 1), np.int64)}
        if isinstance(folder.network, LineConfig):
            given["images"] = np.zeros((1, 32, 64), np.float32)
        for graph in sorted(self._graphs, key="decoder".__eq__):
            session = self.session(graph)
            try:
                results = session.run(None, {each.name: given[each.name] for each in session.get_inputs()})
            except Exception as error:
                raise ModelError(f"{self._graphs[graph][0]}: can't be run ({' '.join(str(error).split())})") from None
            given |= {output.name: result for output, result in zip(session.get_outputs(), results, strict=True)}
        for name, size in _promised_outputs(folder.network).items():
            if name not in given or size not in (None, given[name].shape[-1]) or np.isnan(given[name]).any():
                files = " and ".join(folder.graphs.values()) or "no graph"
                raise ModelError(f"{folder.path / CONFIG}: it disagrees with {files} on the output {name!r}")

    def session(self, graph: str) -> onnxruntime.InferenceSession:
        """One for all input sizes. A session for each has its own copy of the weights, and they crowd the cache."""
        if graph not in self._sessions:
            with self._lock:
                if graph not in self._sessions:
                    self._sessions[graph] = _open(*self._graphs[graph])
        return self._sessions[graph]

    def run_together(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None) -> list[Table]:
        return list(self.session(graph).run(outputs, inputs))

    def run_apart(self, graph: str, batches: list[Table], outputs: Sequence[str]) -> Iterable[Sequence[Table]]:
        """In one call. Between calls a thread needs the GIL, and may wait longer for it than a call takes.

        One image goes the same way, as the plain graph is optimised differently and now and then rounds differently.
        """
        if graph not in self._mapped:
            with self._lock:
                if graph not in self._mapped:
                    try:
                        self._mapped[graph] = _open(*self._graphs[graph], mapped=True)
                    except ModelError:  # ONNX Runtime can't infer the shapes of STRTrans's float32 graph in a loop
                        self._mapped[graph] = None
        if not (mapped := self._mapped.get(graph)):
            return super().run_apart(graph, batches, outputs)
        results = mapped.run(list(map(mapped_name, outputs)), {mapped_name("images"): batches})
        return zip(*results, strict=True)


def _promised_outputs(config: Config) -> dict[str, int | None]:
    """With the number of classes, for those that have them."""
    if isinstance(config, LineConfig):
        return {"frames": config.classes}
    if not isinstance(config, RecogniserConfig):
        return dict.fromkeys(["core", "line_core"][: 1 + getattr(config, "line_head", False)])
    present = {"frames": config.ctc_head, "slots": getattr(config, "aligner", True)}
    others = {"layout": config.layout_head, "band": config.band_head}
    return {name: config.classes if name in present else None for name, has in (present | others).items() if has}


def _open(graph: Path, content: bytes, mapped: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        content = in_sequence_map(content) if mapped else content
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        raise ModelError(f"{graph}: can't be loaded ({' '.join(str(error).split())})") from None
