"""From a trained network to a model folder: ONNX, quantisation, calibration and the card."""
