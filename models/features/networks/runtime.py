"""Running graphs on ONNX Runtime, and keeping built ones on disk so that serving needs no builder."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from robosight.errors import Unavailable
from robosight.models.features.networks.backbones import BACKBONES
from robosight.models.features.networks.cores import core_to_spare
from robosight.models.features.weights import locate, write_whole
from robosight.schemas.networks import NetworkConfig

_KEPT_GRAPHS = 32
"""On disk. Each input size has its own, of 20 MB or more."""
_opening = threading.Lock()

Run = Callable[[NDArray[Any]], list[NDArray[np.float32]]]
"""Gives every output of a network for one input."""


class Network:
    """One graph with one input, ready to run from any thread."""

    def __init__(self, model: bytes | Path, config: NetworkConfig, *, any_size: bool = False) -> None:
        import onnxruntime

        check_provider(config)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = config.threads or 1
        options.enable_mem_pattern = not any_size  # A plan for each size of input would hold a block for each.
        options.log_severity_level = 3
        # Threads that spin between runs take a robot's other programs' time.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(model, options, providers=[config.provider], enable_fallback=False)
        if config.provider not in self._session.get_providers():
            raise Unavailable(
                f"The ONNX Runtime provider {config.provider} did not start: see its message above.",
                code="provider_unavailable",
            )
        self.inputs = self._session.get_inputs()
        self._input = self.inputs[0].name
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, values: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Give every output for one input."""
        return cast("list[NDArray[np.float32]]", self._session.run(self._outputs, {self._input: values}))


def check_provider(config: NetworkConfig) -> None:
    """Refuse a provider that this build of ONNX Runtime lacks, which it would pass over for the CPU."""
    import onnxruntime

    if config.provider not in (available := onnxruntime.get_available_providers()):
        raise Unavailable(
            f"The ONNX Runtime provider {config.provider} is not available. There are: {', '.join(available)}.",
            code="provider_unavailable",
        )


def built(
    graph: Literal["pooled_graph", "maps_graph", "patches_graph"],
    backbone: str,
    config: NetworkConfig,
    *arguments: object,
) -> Run:
    """Give the network that a function of outputs.py makes of a backbone. Models that use the same one share it."""
    with _opening:
        alone = _built(graph, backbone, config, arguments)
    if config.threads or not BACKBONES[backbone].large or config.provider != "CPUExecutionProvider":
        return alone
    # A session's threads are fixed, and two are slower than one unless each has a core. Both give the same numbers.
    shared = cache(partial(built, graph, backbone, config.model_copy(update={"threads": 2}), *arguments))
    return lambda values: (shared() if core_to_spare() else alone)(values)


@lru_cache(maxsize=16)
def _built(graph: str, backbone: str, config: NetworkConfig, arguments: tuple[object, ...]) -> Network:
    weights = BACKBONES[backbone].weights
    # A configured folder is the only source of weights, so a graph built from elsewhere does not stand in.
    source = locate(weights, config) if config.weights else None
    key = hashlib.sha256(repr((weights.sha256, _builders(), graph, backbone, arguments)).encode()).hexdigest()
    opened = partial(Network, config=config, any_size=graph == "maps_graph")
    folder = user_cache_path("robosight") / "graphs"
    for path in folder.glob(f"{key[:24]}-*.onnx"):
        with suppress(OSError):  # Another user's file, perhaps.
            if path.name == _file_name(key, path.read_bytes()):
                with suppress(OSError):  # The graphs that were used longest ago make room for new ones.
                    path.touch()
                return opened(path)  # Given the bytes, ONNX Runtime would keep a copy of them.
    build = getattr(import_module(f"{__package__}.outputs"), graph)  # It loads `onnx`, which serving does not need.
    model = build(source or locate(weights, config), backbone, *arguments)
    with suppress(OSError):  # With a read-only home, each start builds the graph anew, which only takes longer.
        write_whole(path := folder / _file_name(key, model), model)
        model = path
        for old in sorted(folder.glob("*.onnx"), key=lambda path: path.stat().st_mtime)[:-_KEPT_GRAPHS]:
            old.unlink()
    return opened(model)


def _file_name(key: str, model: bytes) -> str:
    """Name a graph by its content too: a power cut can leave a file that loads and answers wrongly."""
    return f"{key[:24]}-{hashlib.sha256(model).hexdigest()[:16]}.onnx"


@cache
def _builders() -> str:
    """Hash the builders' source, so that no graph outlives the code that made it."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
