"""int8 graphs: convolutions and linear layers in integers, all else in float32.

Scales are static, as dynamic ones would tie a result to its batch. Weights have 7 bits, as 8 can
saturate on CPUs without VNNI.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization

from wildread.export.onnx import module_of, quietly
from wildread.imaging.prepare import Pixels

_LARGEST_WEIGHT = 63
_CONVOLVING = ["Conv", "Relu", "Add", "Resize"]


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, images: Sequence[Pixels]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({"images": image[None]} for image in self._images), None)


def quantise(
    source: Path,
    target: Path,
    images: Sequence[Pixels],
    wanted: Callable[[str], bool],
    rewrite: Callable[[onnx.ModelProto], None],
) -> None:
    """`images` set the scales, `wanted` picks the layers by their modules' paths, and `rewrite` has the last word."""
    _quantise_convolutions(source, target, images, wanted)
    model = onnx.load(target)
    _quantise_linear_layers(model, images, wanted)
    rewrite(model)
    onnx.save(model, target)


def _quantise_convolutions(source: Path, target: Path, images: Sequence[Pixels], wanted: Callable[[str], bool]) -> None:
    """With the sums, ReLUs and resizes that follow them, so that a stack of layers stays in integers throughout."""
    model, convolutions, rounded = onnx.load(source), [], set[str]()
    for node in model.graph.node:
        follows = node.op_type in _CONVOLVING and not rounded.isdisjoint(node.input)
        if (node.op_type == "Conv" or follows) and wanted(module_of(node)):
            convolutions.append(node.name)
            rounded.update(node.output)
    with quietly():
        quantization.quantize_static(
            model, target, _Examples(images), nodes_to_quantize=convolutions, per_channel=True, reduce_range=True,
            op_types_to_quantize=_CONVOLVING, activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": False},
        )  # fmt: skip


def rounded_weights(weights: Pixels, axis: tuple[int, ...]) -> tuple[Pixels, Pixels]:
    """And a scale for each output. `axis` has those of the inputs."""
    scales = np.abs(weights).max(axis, keepdims=True) / _LARGEST_WEIGHT + 1e-12
    return np.round(weights / scales).astype(np.int8), scales.ravel().astype(np.float32)


def _quantise_linear_layers(model: onnx.ModelProto, images: Sequence[Pixels], wanted: Callable[[str], bool]) -> None:
    """Make each MatMul and its bias one integer product with a float result.

    ONNX Runtime's own tool rounds the result too, which is slower and less exact.
    """
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    products = {node.output[0]: node for node in graph.node if node.op_type == "MatMul" and node.input[1] in constants}
    layers = {  # by the name of the sum: the product, and its bias
        node.output[0]: (products[term], bias)
        for node in graph.node
        if node.op_type == "Add" and wanted(module_of(node))
        for term, bias in itertools.permutations(node.input)
        if term in products and bias in constants
    }
    if not layers:
        return
    ranges = _ranges(model, [product.input[0] for product, _ in layers.values()], images)

    replaced, nodes = {product.output[0] for product, _ in layers.values()}, []
    for node in graph.node:
        if (name := node.output[0]) not in layers:
            nodes += [] if name in replaced else [node]
            continue
        product, bias = layers[name]
        weights, (low, high) = numpy_helper.to_array(constants[product.input[1]]), ranges[product.input[0]]
        (whole, weight_scale), scale = rounded_weights(weights, axis=(0,)), (high - low) / 255 + 1e-12
        added = {
            "weights": whole,
            "scale": np.array(scale, np.float32),
            "weight_scale": weight_scale,
            "zero": np.array(round(-low / scale), np.uint8),
        }
        graph.initializer.extend(numpy_helper.from_array(array, f"{name}/{key}") for key, array in added.items())
        rounded, inputs = f"{name}/rounded", [f"{name}/{key}" for key in added]
        nodes += [
            helper.make_node("QuantizeLinear", [product.input[0], f"{name}/scale", f"{name}/zero"], [rounded]),
            helper.make_node("MatMulIntegerToFloat", [rounded, *inputs, "", bias], [name], domain="com.microsoft"),
        ]
    replace_nodes(graph, nodes, graph.initializer)
    if all(opset.domain != "com.microsoft" for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto], constants: Iterable[onnx.TensorProto]) -> None:
    """Of the `constants`, only those that the nodes use are kept."""
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in constants if tensor.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))


def _ranges(model: onnx.ModelProto, names: list[str], images: Sequence[Pixels]) -> dict[str, tuple[float, float]]:
    """For each tensor, a range that holds zero and all of its values for nearly every image."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    names = sorted(set(names))
    probe.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, providers=["CPUExecutionProvider"])
    extremes = [[(-t.min(), t.max()) for t in session.run(names, {"images": image[None]})] for image in images]
    reach = np.quantile(extremes, 0.95, axis=0).clip(min=0).tolist()
    return {name: (-below, above) for name, (below, above) in zip(names, reach, strict=True)}
