"""The back end for a model folder on a device."""

from wildread.backends.base import Backend
from wildread.backends.onnx import OnnxBackend
from wildread.errors import needing_extra
from wildread.modelzoo.folder import WEIGHTS, ModelFolder


def open_backend(folder: ModelFolder, device: str = "cpu") -> Backend:
    if device == "cpu":
        return OnnxBackend.of(folder)
    with needing_extra("train", f"device {device!r}"):
        from wildread.backends.torch import TorchBackend, find_device, with_weights
        from wildread.nn.build import build
    return TorchBackend(with_weights(build(folder.network), folder.file(WEIGHTS)).to(find_device(device)))
