"""What a capable user would assemble instead of robosight: a pretrained network and logistic regression."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from onnx import TensorProto
from PIL import Image
from sklearn.linear_model import LogisticRegression

from robosight.models.features.networks import dinov2, mobilenet
from robosight.models.features.networks.backbones import BACKBONES
from robosight.models.features.networks.graph import IMAGENET_DEVIATION, IMAGENET_MEAN, INPUT, Graph
from robosight.models.features.networks.runtime import Network
from robosight.models.features.weights import locate
from robosight.service.config import load_config

SIDE = 224

Embed = Callable[[np.ndarray], np.ndarray]


def network(side: int = SIDE) -> Embed:
    """Give plain MobileNetV3-Large on one thread: (1, 3, side, side) floats -> the 1,280 pre-logits."""
    graph = Graph(locate(BACKBONES["mobilenet"].weights, load_config().networks))
    return _runner(graph, side, mobilenet.build(graph, INPUT, None)["pre_logits"].value)


def large_network(side: int = SIDE) -> Embed:
    """Give DINOv2-Small likewise: -> the 384 numbers of its class token."""
    graph = Graph(locate(BACKBONES["dinov2"].weights, load_config().networks))
    return _runner(graph, side, dinov2.build(graph, INPUT, side)["class.11"].value)


def _runner(graph: Graph, side: int, output: str) -> Embed:
    config = load_config(threads=1).networks
    session = Network(graph.serialise([1, 3, side, side], [output], TensorProto.FLOAT), config)
    return lambda planes: session(planes)[0][0]


class Peer:
    """The whole picture at 224 px, the network's last features at unit length, and LogisticRegression(C=1000)."""

    def __init__(self, *, large: bool = False) -> None:
        self._network = large_network() if large else network()
        self._mean, self._deviation = IMAGENET_MEAN.astype(np.float32), IMAGENET_DEVIATION.astype(np.float32)
        self._classifier = LogisticRegression(C=1000, max_iter=1000)

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of the scores."""
        return [str(label) for label in self._classifier.classes_]

    def features(self, data: bytes) -> np.ndarray:
        """Give one image file's features."""
        image = Image.open(io.BytesIO(data)).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        planes = ((np.asarray(image, np.float32) - self._mean) / self._deviation).transpose(2, 0, 1)
        vector = self._network(np.ascontiguousarray(planes)[None])
        return vector / np.linalg.norm(vector)

    def fit(self, lesson: Mapping[str, Sequence[bytes]]) -> None:
        """Learn from each label's image files."""
        rows = [(label, self.features(data)) for label, files in lesson.items() for data in files]
        self._classifier.fit([vector for _, vector in rows], [label for label, _ in rows])

    def scores(self, data: bytes) -> np.ndarray:
        """Give each label's probability for one image file."""
        return self._classifier.predict_proba(self.features(data)[None])[0]
