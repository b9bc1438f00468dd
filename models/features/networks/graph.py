"""A small writer of ONNX graphs, in which a value is its name."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

INPUT = "pixels"
CONTRIB = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])

_LARGEST_WEIGHT = 63

Shape = Sequence[int | str]


class Layer(NamedTuple):
    """A value in a graph that features can be taken from: a (1, channels, rows, columns) map, or (1, channels)."""

    value: str
    stride: int = 1


class _Tensors(Mapping[str, NDArray[Any]]):
    """A file's tensors, each read when it is asked for. Read all at once, they leave a process larger for good."""

    def __init__(self, path: Path) -> None:
        self._file = cast("Any", safe_open(path, "numpy"))
        self._names = dict.fromkeys(self._file.keys())

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._names:
            raise KeyError(name)
        return np.asarray(self._file.get_tensor(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Graph:
    """Collects the nodes and constants of one network."""

    def __init__(self, weights: Path, *, quantised: bool = False) -> None:
        self.quantised = quantised
        """Whether a builder is to use `quantised_product` for its large matrices."""
        self.weights: Mapping[str, NDArray[Any]] = _Tensors(weights)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add a node, and name its output. An input that is not a name is a constant."""
        output = f"{kind}{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def quantised_product(self, x: str, matrix: NDArray[Any]) -> str:
        """Add x @ matrix in integers: `x` in 8 bits over its range at each run, and each column in 7.

        Without VNNI an x86 processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
        With 7 the integer sums are exact on every processor.
        """
        steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        whole, step, zero = (f"{part}{len(self._nodes)}" for part in ("whole", "step", "zero"))
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [x], [whole, step, zero]))
        sums = self.op("MatMulInteger", whole, np.rint(matrix / steps).astype(np.int8), zero)
        return self.op("Mul", self.op("Cast", sums, to=TensorProto.FLOAT), self.op("Mul", step, steps))

    def normalised_input(self) -> str:
        """Turn (n, h, w, 3) RGB bytes into the (n, 3, h, w) floats that ImageNet networks are trained on."""
        planes = self.op("Cast", self.op("Transpose", INPUT, perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
        centred = self.op("Sub", planes, IMAGENET_MEAN.reshape(1, 3, 1, 1))
        return self.op("Mul", centred, 1 / IMAGENET_DEVIATION.reshape(1, 3, 1, 1))

    def serialise(self, shape: Shape, outputs: Sequence[str], kind: int = TensorProto.UINT8) -> bytes:
        """Give the model file for an input of `shape`, with only what the outputs need."""
        needed = set(outputs)
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        graph = helper.make_graph(
            [node for node in self._nodes if node.output[0] in needed],
            "robosight",
            [helper.make_tensor_value_info(INPUT, kind, shape)],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [constant for constant in self._constants if constant.name in needed],
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return bytes(model.SerializeToString())

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        name = f"constant{len(self._constants)}"
        kind = np.float32 if array.dtype.kind == "f" else np.int8 if array.dtype == np.int8 else np.int64
        self._constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name
