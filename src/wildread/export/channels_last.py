"""The same int8 detector in quicker operators.

ONNX Runtime keeps int8 maps with their channels last. Its operators for the first layer, for enlarging and for the
heads would change that order and back, which takes nearly as long as all the other convolutions.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wildread.export.quantisation import replace_nodes, rounded_weights
from wildread.nn.detector import PIXEL_MEAN, PIXEL_SCALE
from wildread.text.ctc import Table

_TO_LAST, _TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


def rewrite_detector(model: onnx.ModelProto) -> None:
    graph = _Rewriter(model.graph)
    first, *others = (node for node in model.graph.node if node.op_type == "Conv")
    graph.stem(first)
    for node in model.graph.node:
        if node.op_type == "Resize":
            graph.doubling(node)
    for node in others:
        if node.input[1] in graph.constants:  # its weights are still in float32
            graph.head(node)
    graph.finish()


class _Rewriter:
    """Each method gives a tensor a new source. What then leads to no output is dropped."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph, self.count = graph, 0
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.sources = {name: node for node in graph.node for name in node.output}
        self.users = {name: node for node in graph.node for name in node.input}

    def stem(self, convolution: onnx.NodeProto) -> None:
        """The image's own bytes are the int8 input. Four pixels pass for one of 12 channels, and give two at once."""
        weights, bias = self._parameters(convolution)
        packed = np.zeros((2, len(weights), 3, 8, 3), np.float32)  # output pixel, channel, row, input pixel, colour
        packed[0, :, :, 3:6] = packed[1, :, :, 5:] = weights.transpose(0, 2, 3, 1)
        whole, scales = rounded_weights(packed.reshape(-1, 3, 2, 12).transpose(0, 3, 1, 2), axis=(1, 2, 3))
        rounding = self.users[self.users[convolution.output[0]].output[0]]  # its zero point is 0, so it is the ReLU too
        x = self._add("Reshape", self.graph.input[0].name, np.array([0, 0, -1, 12]))
        x = self._add(
            "QLinearConv", self._add("Transpose", x, perm=_TO_FIRST), np.float32(1 / PIXEL_SCALE), np.uint8(PIXEL_MEAN),
            whole, scales, np.zeros(len(whole), np.int8), *rounding.input[1:],
            np.round(np.tile(bias, 2) * PIXEL_SCALE / scales).astype(np.int32), strides=[2, 1], pads=[1, 1, 1, 0],
        )  # fmt: skip
        x = self._add("Reshape", self._add("Transpose", x, perm=_TO_LAST), np.array([0, 0, -1, len(weights)]))
        self._add("Transpose", x, perm=_TO_FIRST, output=rounding.output[0])

    def doubling(self, resize: onnx.NodeProto) -> None:
        """Repeat each pixel's channels, and then each row."""
        x = self._add("Transpose", self.sources[resize.input[0]].input[0], perm=_TO_LAST)
        shape = self._add("Mul", self._add("Shape", x), np.array([1, 2, 2, 1]))
        x = self._add("Concat", x, x, axis=3)
        x = self._add("Reshape", self._add("Concat", x, x, axis=2), shape)
        self._add("Transpose", x, perm=_TO_FIRST, output=self.users[resize.output[0]].output[0])

    def head(self, convolution: onnx.NodeProto) -> None:
        """A 1×1 convolution is a product of matrices, which can put the channels first at no cost."""
        (weights, bias), (rounded, *scale) = self._parameters(convolution), self.sources[convolution.input[0]].input
        x = self._add("Transpose", rounded, perm=_TO_LAST)
        shape = self._add("Concat", np.array([0, -1]), self._add("Shape", x, start=1, end=3), axis=0)
        x = self._add("DequantizeLinear", self._add("Reshape", x, np.array([0, -1, weights.shape[1]])), *scale)
        x = self._add("MatMul", weights[:, :, 0, 0], self._add("Transpose", x, perm=[0, 2, 1]))
        self._add("Reshape", self._add("Add", x, bias[:, None]), shape, output=convolution.output[0])

    def finish(self) -> None:
        nodes: dict[str, onnx.NodeProto] = {}

        def keep(name: str) -> None:
            if (node := self.sources.get(name)) and node.output[0] not in nodes:
                for each in node.input:
                    keep(each)
                nodes[node.output[0]] = node

        for output in self.graph.output:
            keep(output.name)
        replace_nodes(self.graph, list(nodes.values()), self.constants.values())

    def _parameters(self, convolution: onnx.NodeProto) -> list[Table]:
        return [numpy_helper.to_array(self.constants[name]) for name in convolution.input[1:]]

    def _add(self, operator: str, *inputs: str | Table | np.generic, output: str = "", **attributes: object) -> str:
        self.count += 1
        output, names = output or f"rewritten_{self.count}", []
        for number, each in enumerate(inputs):
            names.append(each if isinstance(each, str) else f"rewritten_{self.count}_{number}")
            if not isinstance(each, str):
                self.constants[names[-1]] = numpy_helper.from_array(np.asarray(each), names[-1])
        self.sources[output] = helper.make_node(operator, names, [output], **attributes)  # type: ignore[arg-type]
        return output
