"""From a straight crop to its text: model folders, back ends and decoding."""

import os

# Otherwise ONNX Runtime reports to its makers. It looks as it is imported, and this package imports it first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
