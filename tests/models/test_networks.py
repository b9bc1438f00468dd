import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from robosight.errors import BadInput, Unavailable
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.features import embedding, weights
from robosight.models.features.networks import cores, dinov2, mobilenet, runtime
from robosight.models.features.networks.backbones import BACKBONES
from robosight.models.features.networks.graph import INPUT, Graph
from robosight.models.features.networks.runtime import Network, built
from robosight.models.features.specs import PATCHES, SPECS, FeatureSpec
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.networks import NetworkConfig
from tests.models.datasets import NETWORKS, loaded, named, picture, pixels, saved, shots, taught, usual
from tests.running import command, environment

MOBILENET, QUICK = BACKBONES["mobilenet"].weights, SPECS["embedding/1"]
# What the publishers' own code gives for the input of `wave`.
STAGE_4_MEANS = [1.07546, 3.33685, -8.86366, 6.02529, 2.94003, -3.87164, -4.91728, 3.23792]
PRE_LOGITS = [-0.10037, 0.22179, -0.375, -0.34657, 0.29261, 0.38598, -0.32405, -0.35584]
CLASS_TOKEN = [-3.29048, 1.6196, 0.32549, -2.07138, -0.42707, 0.17555, -0.3048, 0.26826]


def wave(graph, side, outputs):
    network = Network(graph.serialise([1, 3, side, side], outputs, TensorProto.FLOAT), NETWORKS)
    return network(np.sin(0.01 * np.arange(3 * side * side)).astype(np.float32).reshape(1, 3, side, side))


@pytest.mark.parametrize("side", [None, 160])
def test_mobilenet_agrees_with_its_publisher(side):
    graph = Graph(weights.locate(MOBILENET, NETWORKS))
    layers = mobilenet.build(graph, INPUT, side)
    maps, last = wave(graph, 160, [layers["blocks.4"].value, layers["pre_logits"].value])
    assert maps.mean(axis=(2, 3))[0, :8] == pytest.approx(STAGE_4_MEANS, abs=2e-4)
    assert last[0, :8] == pytest.approx(PRE_LOGITS, abs=2e-4)


def test_dinov2_agrees_with_its_publisher():
    graph = Graph(weights.locate(BACKBONES["dinov2"].weights, NetworkConfig()))
    assert wave(graph, 224, [dinov2.build(graph, INPUT, 224)["class.11"].value])[0][0, :8] == pytest.approx(
        CLASS_TOKEN, abs=2e-4
    )


def dinov2_outputs(names, quantised):
    graph = Graph(weights.locate(BACKBONES["dinov2"].weights, NETWORKS), quantised=quantised)
    layers = dinov2.build(graph, graph.normalised_input(), 112)
    network = Network(graph.serialise([1, 112, 112, 3], [layers[name].value for name in names]), NETWORKS)
    return network(np.ascontiguousarray(pixels("mug", 0)[None, 4:116, 24:136]))


def test_dinov2_in_integers_stays_close_to_the_float_one():
    exact, rounded = (dinov2_outputs(["class.11", "patches.8", "attention"], wanted) for wanted in (False, True))
    for a, b in zip(exact, rounded, strict=True):
        assert 0.97 < np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b) < 0.99999


def test_dinov2_for_any_size_attends_as_the_one_for_a_fixed_size_does():
    graph = Graph(weights.locate(BACKBONES["dinov2"].weights, NETWORKS))
    # The two resize the places' embeddings in different ways, which cannot show if those are the same everywhere.
    graph.weights = {**graph.weights, "embeddings.position_embeddings": np.full((1, 1370, 384), 0.01, np.float32)}
    both = [dinov2.build(graph, INPUT, side) for side in (70, None)]
    outputs = wave(graph, 70, [layers[name].value for name in ("patches.11", "attention") for layers in both])
    assert outputs[1] == pytest.approx(outputs[0], abs=2e-3)
    assert outputs[3] == pytest.approx(outputs[2], abs=1e-5)


def test_an_integer_product_cannot_overflow_a_processor_that_adds_pairs_in_16_bits():
    graph, matrix = Graph(weights.locate(MOBILENET, NETWORKS)), np.random.default_rng(0).normal(size=(64, 8))
    matrix[:, 0] = 3  # The worst case, with an input that is all at its highest.
    model = graph.serialise([2, 64], [graph.quantised_product(INPUT, matrix)], TensorProto.FLOAT)
    (whole,) = (one for one in onnx.load_from_string(model).graph.initializer if one.data_type == TensorProto.INT8)
    assert 2 * 255 * int(np.abs(onnx.numpy_helper.to_array(whole)).max()) < 2**15
    x = np.array([np.ones(64), np.linspace(0, 1, 64)], np.float32)
    assert Network(model, NETWORKS)(x)[0] == pytest.approx(x @ matrix, abs=0.25)


def test_a_second_core_changes_no_number(monkeypatch):
    look, rgb = embedding.NetworkEmbedding(SPECS["auto/1"].second_look, NETWORKS), pixels("mug", 0)
    patches, frame, features = PatchNetwork(PATCHES, NETWORKS), np.tile(rgb[:112, :140], (2, 2, 1)), []
    for idle in (False, True):
        monkeypatch.setattr(runtime, "core_to_spare", lambda idle=idle: idle)
        features.append(np.append(look(rgb), patches(frame).x))
    assert np.array_equal(*features)


@pytest.mark.parametrize(("running", "allowed", "spare"), [(1, 2, True), (2, 2, False), (3, 4, True), (1, 1, False)])
def test_a_second_core_is_taken_only_if_it_is_idle_and_never_by_a_trainings_threads(
    running, allowed, spare, tmp_path, monkeypatch
):
    (tmp_path / "load").write_text(f"9.00 9.00 9.00 {running}/212 4711\n")
    monkeypatch.setattr(cores, "_LOAD", tmp_path / "load")
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda process: range(allowed))
    assert cores.core_to_spare() == spare
    assert list(mapped(lambda _: cores.core_to_spare(), [0], "", TrainingContext())) == [False]


def test_maps_come_at_any_size():
    maps = built("maps_graph", "mobilenet", NETWORKS, ("blocks.2", "blocks.5"))(np.zeros((1, 70, 101, 3), np.uint8))
    assert [one.shape for one in maps] == [(1, 40, 9, 13), (1, 160, 3, 4)]


def test_a_stream_that_is_not_augmented_keeps_its_examples_values():
    large = embedding.NetworkEmbedding(SPECS["embedding-large/1"].resized(100), NetworkConfig())
    mug, can = (np.ascontiguousarray(pixels(name, 0)[:100, :100]) for name in ("mug", "can"))
    features, quick = large(mug), embedding.NetworkEmbedding(QUICK.resized(100), NETWORKS)(can)
    assert len(features) == sum(block.length for block in large.blocks) == len(quick) + 2 * 384
    assert large(can, features) == pytest.approx(np.r_[quick, features[len(quick) :]], abs=1e-6)


def test_pooling_in_the_graph_is_the_weighted_mean_deviation_and_covariance():
    rgb = np.ascontiguousarray(pixels("mug", 0)[:100, :100])
    cells = built("maps_graph", "mobilenet", NETWORKS, ("blocks.2",))(rgb[None])[0].reshape(40, -1)
    line = np.exp(-((((np.arange(13) + 0.5) / 13 - 0.5) / 0.2) ** 2) / 2)
    heft = np.outer(line, line).ravel()
    covariance = np.cov(cells, aweights=heft, bias=True)
    pairs = covariance[np.tril_indices(40)]
    wanted = [np.average(cells, 1, heft), np.sqrt(np.diag(covariance)), pairs / np.sqrt(np.abs(pairs) + 0.01)]
    embed = embedding.NetworkEmbedding(QUICK.resized(100), NETWORKS)
    parts = np.split(embed(rgb), np.cumsum([block.length for block in embed.blocks])[:-1])
    found = [part for part, block in zip(parts, embed.blocks, strict=True) if block.layer == "blocks.2"]
    for part, values in zip(found, wanted, strict=True):
        assert part == pytest.approx(values / np.linalg.norm(values), abs=1e-4)
    assert [np.linalg.norm(part) for part in parts] == pytest.approx([1] * len(parts), abs=1e-4)


def test_fetched_weights_serve_with_no_network_and_damaged_ones_are_refused_then_mended(tmp_path):
    assert command("fetch", "--to", tmp_path).returncode == 0
    config = NetworkConfig(weights=tmp_path)
    file = weights.locate(MOBILENET, config)
    assert file.is_relative_to(tmp_path)
    assert weights.locate(BACKBONES["dinov2"].weights, config).is_relative_to(tmp_path)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(Unavailable, match="damaged"):
        embedding.NetworkEmbedding(QUICK, config)
    assert weights.fetch([MOBILENET], tmp_path) == [file]
    shutil.rmtree(file.parent)
    with pytest.raises(Unavailable, match=r"robosight fetch.*luminance"):
        embedding.NetworkEmbedding(QUICK, config)


def test_a_provider_that_is_not_there_is_an_error():
    with pytest.raises(Unavailable, match="CPUExecutionProvider"):
        embedding.NetworkEmbedding(QUICK, NETWORKS.model_copy(update={"provider": "NoSuchProvider"}))


def test_serving_loads_no_builder_once_the_graph_is_cached_and_a_damaged_cache_is_rebuilt(tmp_path):
    (tmp_path / "model").write_bytes(saved(usual()[0]))
    script = (
        "import os, sys, pathlib, robosight.models.features.networks.runtime as runtime\n"
        "from robosight.models.serialization import NetworkConfig, from_bytes\n"
        "runtime.user_cache_path = lambda name: pathlib.Path('cache')\n"
        "from_bytes(pathlib.Path('model').read_bytes(), NetworkConfig(weights=os.environ.get('ROBOSIGHT_WEIGHTS')))\n"
        "print(*sorted({'onnx', 'scipy.linalg', 'scipy.special', 'huggingface_hub'} & set(sys.modules)))"
    )

    def imported():
        run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment(), capture_output=True)
        assert run.returncode == 0, run.stderr
        return run.stdout.split()

    assert b"onnx" in imported()
    assert imported() == []
    graph = min((tmp_path / "cache" / "graphs").iterdir())
    graph.write_bytes(graph.read_bytes()[:-4096] + bytes(4096))
    assert b"onnx" in imported()


def own_network(path, kernel=8, planar=True):
    """Write a network that gives a small copy of its input."""
    nodes = [
        helper.make_node("Identity", ["x"], ["planes"])
        if planar
        else helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("AveragePool", ["planes"], ["small"], kernel_shape=[kernel] * 2, strides=[kernel] * 2),
        helper.make_node("Flatten", ["small"], ["y"]),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, 32, 48] if planar else ["n", 32, 48, 3])
    graph = helper.make_graph(nodes, "own", [given], [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return NetworkConfig(embedding=path)


@pytest.mark.parametrize("planar", [True, False])
def test_a_users_own_network_trains_and_a_version_refuses_another(tmp_path, planar):
    config = own_network(tmp_path / "own.onnx", planar=planar)
    classifier, _ = taught(shots(["mug", "can", "brick"], range(4)), context=TrainingContext(config), features="custom")
    stored = saved(classifier)
    assert [named(loaded(stored, config), picture(name, 9)) for name in ("mug", "can")] == ["mug", "can"]
    for other in (own_network(tmp_path / "other.onnx", 4), config.model_copy(update={"embedding_std": (1, 1, 1)})):
        with pytest.raises(BadInput, match="other weights"):
            loaded(stored, other)


def test_a_users_network_that_is_unset_or_unreadable_is_named(tmp_path):
    with pytest.raises(BadInput, match="`embedding`"):
        embedding.CustomEmbedding(NetworkConfig())
    (tmp_path / "notes.onnx").write_text("not a network")
    with pytest.raises(Unavailable, match=r"notes\.onnx"):
        embedding.CustomEmbedding(NetworkConfig(embedding=tmp_path / "notes.onnx"))


@pytest.mark.parametrize("name", SPECS)
def test_a_stored_spec_names_the_same_graphs_that_training_built(name):
    assert repr(FeatureSpec.model_validate_json(SPECS[name].model_dump_json()).all_streams) == repr(
        SPECS[name].all_streams
    )
