"""ONNX Runtime and torch, behind one batched interface."""

import os

# Otherwise ONNX Runtime reports to its makers. It reads this as it is imported, and this package imports it first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
