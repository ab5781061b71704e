import runpy
import shutil
import socket
import subprocess
import time

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import get_model_metadata_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

import tfcharparse
from tests.helpers import BIN, ROOT, assert_cpp_loader_agrees, cli, requests_for, text_of, trees
from tfcharparse import Sentence, ServerError, Word, read_conll
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.serving.client import RemoteModel
from tfcharparse.serving.server import start_server
from tfcharparse.serving.tensors import predict_request


@pytest.fixture(scope="module")
def base(model, tmp_path_factory):
    base = tmp_path_factory.mktemp("exports")
    assert cli("export", model, base) == cli("export", model, base) == 0
    return base


@pytest.fixture(scope="module", params=["tfcharparse serve", "tensorflow_model_server"])
def address(request, base):
    if request.param == "tfcharparse serve":
        process = subprocess.Popen(
            [BIN / "tfcharparse", "serve", base, "--port", "0"], stdout=subprocess.PIPE, text=True
        )
        address = process.stdout.readline().split()[-1]
        assert address.startswith("127.0.0.1:")
    elif shutil.which(request.param):
        process, address = start_tf_serving(base)
    else:
        pytest.skip("tensorflow_model_server is not on the PATH")
    yield address
    process.terminate()
    process.wait()


def start_tf_serving(base):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    batching = shutil.copy(ROOT / "export/batching.config", base.parent)
    flags = [f"--port={port}", "--model_name=tfcharparse", f"--model_base_path={base}", "--enable_batching"]
    process = subprocess.Popen(["tensorflow_model_server", *flags, f"--batching_parameters_file={batching}"])
    for _ in range(60):
        try:
            tfcharparse.connect(f"127.0.0.1:{port}").close()
            return process, f"127.0.0.1:{port}"
        except ServerError:
            time.sleep(1)
    process.terminate()
    pytest.fail("tensorflow_model_server did not load the export")


def test_exports_are_numbered_and_carry_warm_up_requests(base):
    assert sorted(path.name for path in base.iterdir()) == ["1", "2"]
    saved = SavedModel(base)
    assert saved.folder.name == "2"
    records = tf.data.TFRecordDataset(str(base / "2/assets.extra/tf_serving_warmup_requests"))
    requests = [prediction_log_pb2.PredictionLog.FromString(r.numpy()).predict_log.request for r in records]
    assert requests
    for request in requests:
        lines = {name: tensor.string_val[:] for name, tensor in request.inputs.items()}
        assert not any(saved.predict(lines, request.model_spec.signature_name)["status"])


def test_the_graph_has_no_python_xla_or_text_ops(base):
    graph = saved_model_pb2.SavedModel.FromString((base / "1/saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    assert any(node.op.endswith("While") for node in nodes)
    assert not [n.op for n in nodes if "PyFunc" in n.op or "Xla" in n.op or "_XlaMustCompile" in n.attr]


def test_the_cpp_loader_gives_the_same_results(base, gold):
    assert_cpp_loader_agrees(base / "2", gold)


def test_a_joined_batch_splits_back_into_the_same_answers(base, gold):
    """TF Serving joins requests along the first axis of each input, and cuts each output along it."""
    saved = SavedModel(base)
    for name, lines in requests_for(saved, gold).items():
        joined = saved.predict(lines, name)
        for rows in (slice(0, 1), slice(1, 9), slice(9, None)):
            for key, alone in saved.predict({key: column[rows] for key, column in lines.items()}, name).items():
                assert len(joined[key]) == len(gold)
                share = joined[key][rows] if alone.ndim == 1 else joined[key][rows, : alone.shape[1]]
                if key == "confidence":
                    share, alone = (np.array(b" ".join(x).split() if x.ndim == 1 else x, float) for x in (share, alone))
                    np.testing.assert_allclose(share, alone, atol=2e-3)
                else:
                    np.testing.assert_array_equal(share, alone)


def test_text_over_grpc(address, parser, gold):
    texts = [text_of(gold), "", "a\n\nb\nc"] * 2
    with tfcharparse.connect(address, batch_size=2) as remote:
        assert remote.reads_text == parser.reads_text
        for by_line in (False, True) if parser.reads_text else ():
            served, local = ([s for d in p.parse_texts(texts, by_line=by_line) for s in d] for p in (remote, parser))
            assert (trees(served), [s.other_lines for s in served]) == (trees(local), [s.other_lines for s in local])


def test_the_local_server_bounds_a_request_but_not_for_a_row_that_is_refused(bilstm_model):
    server, address = start_server(bilstm_model, port=0)
    remote = RemoteModel(address, "tfcharparse", 30)
    outputs = remote.predict({"words": [b"az ebok", *[b"a " * 20_000] * 9, b"a " * 3_000_000]})
    assert outputs["lengths"].tolist() == [2] + [0] * 10
    for lines, name in (
        ({"words": [b"a " * 9000] * 6}, "serving_default"),
        ({"text": [b"a" * 900_000] * 5}, "parse_text"),
    ):
        with pytest.raises(ServerError, match="a request may hold"):
            remote.predict(lines, name)
    server.stop(0)


def test_grpc_gives_the_same_trees_in_chunks(address, parser, gold):
    sentences = [*gold * 5, Sentence([]), Sentence([Word(i, "az", upos="DET") for i in range(1, 300)])]
    with tfcharparse.connect(address) as remote:
        assert remote.tag_column == parser.tag_column
        assert trees(remote.parse(sentences)) == trees(parser.parse(sentences))


def test_the_command_line_gives_the_same_trees(address, model, parser, toy, gold, tmp_path):
    assert cli("parse", "--server", address, toy / "test.conllu", "-o", tmp_path / "remote") == 0
    assert cli("parse", model, toy / "test.conllu", "-o", tmp_path / "local") == 0
    assert trees(read_conll(tmp_path / "remote")) == trees(read_conll(tmp_path / "local")) == trees(parser.parse(gold))


def test_the_example_client(address, parser, gold, capsys):
    tags = " ".join(word.upos for word in gold[0]) if parser.tag_column else None
    runpy.run_path(ROOT / "export/client.py")["main"](address, " ".join(gold[0].forms), tags)
    expected = [f"{word.id}\t{word.form}\t{word.head}\t{word.label}" for word in parser.parse(gold)[0]]
    assert capsys.readouterr().out.splitlines() == expected


def test_metadata_and_refusals(address):
    with pytest.raises(ServerError, match="no model named 'other'"):
        tfcharparse.connect(address, model="other")
    with grpc.insecure_channel(address) as channel:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        request = get_model_metadata_pb2.GetModelMetadataRequest(
            model_spec={"name": "tfcharparse"}, metadata_field=["signature_def"]
        )
        reply, signatures = stub.GetModelMetadata(request, timeout=10), get_model_metadata_pb2.SignatureDefMap()
        reply.metadata["signature_def"].Unpack(signatures)
        assert reply.model_spec.version.value == 2
        outputs = signatures.signature_def["serving_default"].outputs
        assert {"heads", "labels", "confidence", "lengths", "status"} <= set(outputs)
        assert all(tensor.tensor_shape.dim[0].size == -1 for tensor in outputs.values())
        with pytest.raises(grpc.RpcError) as refusal:
            stub.Predict(predict_request("tfcharparse", "", {"text": [b"a"]}), timeout=10)
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_silent_or_dead_server_is_reported(bilstm_model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        with pytest.raises(ServerError, match=r"no answer within 0\.2 s"):
            tfcharparse.connect(f"127.0.0.1:{port}", timeout=0.2)
        with pytest.raises(ServerError, match="is the port in use"):
            start_server(bilstm_model, port=port)
    server, address = start_server(bilstm_model, port=0)
    with tfcharparse.connect(address) as remote:
        server.stop(0).wait()
        with pytest.raises(ServerError, match="unreachable"):
            remote.parse([["a"]])


def test_the_model_config_is_valid_and_names_what_the_client_asks_for():
    text = (ROOT / "export/models.config").read_text()
    config = text_format.Parse(text, model_server_config_pb2.ModelServerConfig())
    assert [model.name for model in config.model_config_list.config] == ["tfcharparse"]
