"""What a user would serve instead of robosight: `python -m benchmarks.peer_servers peer|large|plain FOLDER PORT`."""

import sys
from pathlib import Path

import cv2
import litserve
import numpy as np
import uvicorn
from fastapi import FastAPI, UploadFile
from sklearn.kernel_ridge import KernelRidge

from benchmarks.peers import Peer


def read_lesson(folder: Path) -> dict[str, list[bytes]]:
    return {label.name: [file.read_bytes() for file in sorted(label.iterdir())] for label in sorted(folder.iterdir())}


class PeerApi(litserve.LitAPI):
    """MobileNetV3-Large or DINOv2-Small at 224 px and logistic regression, with multipart uploads."""

    def __init__(self, folder: Path, large: bool) -> None:
        super().__init__()
        self.folder, self.large = folder, large

    def setup(self, device):
        self.peer = Peer(large=self.large)
        self.peer.fit(read_lesson(self.folder))

    def decode_request(self, request):
        return request["image"].file.read()

    def predict(self, data):
        return self.peer.scores(data)

    def encode_response(self, scores):
        return {"label": str(self.peer.labels[scores.argmax()]), "score": float(scores.max())}


def plain_app(folder: Path) -> FastAPI:
    """A synchronous upload route with the 64x64 pipeline and kernel ridge regression."""

    def features(data: bytes) -> np.ndarray:
        grey = cv2.cvtColor(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2GRAY)
        return cv2.blur(cv2.resize(grey, (128, 128), interpolation=cv2.INTER_AREA), (3, 3))[::2, ::2].ravel() / 255

    lesson = read_lesson(folder)
    labels = list(lesson)
    targets = np.repeat(np.eye(len(labels)), [len(files) for files in lesson.values()], axis=0)
    rows = np.array([features(data) for files in lesson.values() for data in files])
    model = KernelRidge(alpha=0.01, kernel="rbf", gamma=0.01).fit(rows, targets)
    app = FastAPI()

    @app.post("/predict")
    def predict(image: UploadFile):
        scores = model.predict(features(image.file.read())[None])[0]
        return {"label": labels[scores.argmax()], "score": float(scores.max())}

    return app


if __name__ == "__main__":
    kind, folder, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    if kind == "plain":
        uvicorn.run(plain_app(folder), host="127.0.0.1", port=port, log_level="warning")
    else:
        server = litserve.LitServer(PeerApi(folder, kind == "large"), accelerator="cpu")
        server.run(host="127.0.0.1", port=port, log_level="warning", generate_client_file=False)
