"""Exports, the client, and both servers: `tfcharparse serve`, and the real TF Serving where it is on the PATH."""

import json
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection
from unittest.mock import patch

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import config_pb2, saved_model_pb2
from tensorflow_serving.apis import get_model_metadata_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config import model_server_config_pb2

import tfcharparse
from benchmarks import tf_serving
from tests.helpers import BIN, ROOT, assert_cpp_loader_agrees, cli, command, requests_for, text_of, trees
from tfcharparse import Sentence, ServerError, Word, read_conll
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.serving import export, server, slices
from tfcharparse.serving.client import RemoteModel
from tfcharparse.serving.server import PredictionService, start_server
from tfcharparse.serving.tensors import predict_request, to_array

SCORERS = ("bilstm", "feedforward", "stack_lstm")


@pytest.fixture(scope="module")
def bases(request, tmp_path_factory):
    """A folder of versions for each toy model, by the name that it is served under."""
    folder = tmp_path_factory.mktemp("exports")
    return {name: export(str(request.getfixturevalue(f"{name}_model")), str(folder / name)).parent for name in SCORERS}


@pytest.fixture(scope="module")
def real(bases):
    """One TF Serving for all models. The tests that talk to a default name get the BiLSTM."""
    if not shutil.which(tf_serving.BINARY):
        pytest.skip("tensorflow_model_server is not on the PATH")
    with tf_serving.running({"tfcharparse" if name == "bilstm" else name: base for name, base in bases.items()}) as it:
        yield it


@pytest.fixture(scope="module")
def opened():
    """`SavedModel`, for the local server too, but loading each model once: that takes seconds."""
    with patch.object(server, "SavedModel", cache(SavedModel)) as load:
        yield load


@pytest.fixture(scope="module")
def local(opened, bilstm_model):
    running, address = start_server(bilstm_model, port=0)
    yield address
    running.stop(0)


@pytest.fixture(scope="module", params=["local", "real"])
def address(request):
    return request.getfixturevalue("local") if request.param == "local" else request.getfixturevalue("real").address


@pytest.fixture(scope="module")
def saved(opened, bilstm_model):
    return opened(bilstm_model)


@contextmanager
def plain_stub(address):
    """With gRPC's defaults, as a client in another language has: no retries, and replies of 4 MB at most."""
    with grpc.insecure_channel(address) as channel:
        yield prediction_service_pb2_grpc.PredictionServiceStub(channel)


@contextmanager
def hosted(service):
    running = grpc.server(ThreadPoolExecutor(4))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, running)
    port = running.add_insecure_port("127.0.0.1:0")
    running.start()
    yield f"127.0.0.1:{port}"
    running.stop(0)


@pytest.fixture
def service(opened, bilstm_model):
    return PredictionService(bilstm_model, "tfcharparse")


def words(*rows):
    return predict_request("tfcharparse", "", {"words": list(rows)})


def test_exports_carry_warm_up_requests_that_succeed(bases, saved):
    records = tf.data.TFRecordDataset(str(bases["bilstm"] / "1/assets.extra/tf_serving_warmup_requests"))
    requests = [prediction_log_pb2.PredictionLog.FromString(r.numpy()).predict_log.request for r in records]
    assert {request.model_spec.signature_name for request in requests} >= {"serving_default", "parse_text"}
    for request in requests:
        lines = {name: tensor.string_val[:] for name, tensor in request.inputs.items()}
        assert not any(saved.predict(lines, request.model_spec.signature_name)["status"])


def test_exports_are_numbered_and_the_newest_is_served(bases, tmp_path, capsys):
    shutil.copytree(bases["feedforward"] / "1", tmp_path / "9")
    assert cli("export", bases["feedforward"], tmp_path) == 0
    assert capsys.readouterr().out == f"{tmp_path / '10'}\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "9"]
    running, address = start_server(tmp_path, port=0)
    with plain_stub(address) as stub:
        reply = stub.Predict(predict_request("tfcharparse", "describe", {"request": [b""]}), timeout=30)
    running.stop(0)
    assert reply.model_spec.version.value == 10


@pytest.mark.parametrize("scorer", SCORERS)
def test_the_graph_has_no_python_xla_or_text_ops(bases, scorer):
    content = (bases[scorer] / "1/saved_model.pb").read_bytes()
    graph = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    ops = {node.op for node in nodes}
    assert {"StringSplit", "UnicodeDecode"} <= ops
    assert any(op.endswith("While") for op in ops)
    assert not [n.op for n in nodes if "PyFunc" in n.op or "Xla" in n.op or "_XlaMustCompile" in n.attr]
    # `tf.raw_ops` has TensorFlow's own ops, and does not grow when another library is loaded.
    assert not ops - set(dir(tf.raw_ops)) - {function.signature.name for function in graph.library.function}


@pytest.mark.parametrize("scorer", SCORERS)
def test_the_cpp_loader_gives_the_same_results(bases, scorer, gold):
    assert_cpp_loader_agrees(bases[scorer] / "1", gold)


def test_a_joined_batch_splits_back_into_the_same_answers(opened, model, gold):
    """With batching on, TF Serving joins requests along the first axis of each input, and cuts each output along it."""
    saved = opened(model)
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


def test_text_over_grpc(address, text_parser, gold):
    texts = [text_of(gold), "", "a\n\nb\nc"] * 2
    with tfcharparse.connect(address, batch_size=2) as remote:
        assert remote.reads_text
        for by_line in (False, True):
            served, local = (
                [s for d in p.parse_texts(texts, by_line=by_line) for s in d] for p in (remote, text_parser)
            )
            assert (trees(served), [s.other_lines for s in served]) == (trees(local), [s.other_lines for s in local])


@pytest.mark.parametrize("kind", ["local", "real"])
def test_every_scorer_gives_the_same_trees_over_grpc(kind, opened, model, parser, gold, request):
    if kind == "real":
        address, name = request.getfixturevalue("real").address, model.name.replace("bilstm", "tfcharparse")
    else:
        (running, address), name = start_server(model, port=0, name="other"), "other"
        request.addfinalizer(lambda: running.stop(0))
    sentences = [*gold * 5, Sentence([]), Sentence([Word(i, "az", upos="DET") for i in range(1, 300)])]
    with tfcharparse.connect(address, model=name) as remote:
        assert (remote.tag_column, remote.reads_text) == (parser.tag_column, parser.reads_text)
        assert trees(remote.parse(sentences)) == trees(parser.parse(sentences))


def test_the_command_line_gives_the_same_trees(address, text_parser, toy, gold, tmp_path):
    assert cli("parse", "--server", address, toy / "test.conllu", "-o", tmp_path / "remote") == 0
    assert trees(read_conll(tmp_path / "remote")) == trees(text_parser.parse(gold))


def test_the_example_client(address, text_parser, gold, capsys):
    runpy.run_path(ROOT / "export/client.py")["main"](address, " ".join(gold[0].forms))
    expected = [f"{word.id}\t{word.form}\t{word.head}\t{word.label}" for word in text_parser.parse(gold)[0]]
    assert capsys.readouterr().out.splitlines() == expected


def test_the_example_client_sends_tags(opened, feedforward_model, gold, capsys):
    running, address = start_server(feedforward_model, port=0)
    tags = " ".join(word.upos for word in gold[0])
    runpy.run_path(ROOT / "export/client.py")["main"](address, " ".join(gold[0].forms), tags)
    with tfcharparse.connect(address) as remote:
        expected = [f"{word.id}\t{word.form}\t{word.head}\t{word.label}" for word in remote.parse(gold[:1])[0]]
    running.stop(0)
    assert capsys.readouterr().out.splitlines() == expected


def test_metadata_and_refusals(address):
    with pytest.raises(ServerError, match="no model named 'other'"):
        tfcharparse.connect(address, model="other")
    with plain_stub(address) as stub:
        request = get_model_metadata_pb2.GetModelMetadataRequest(
            model_spec={"name": "tfcharparse"}, metadata_field=["signature_def"]
        )
        reply, signatures = stub.GetModelMetadata(request, timeout=10), get_model_metadata_pb2.SignatureDefMap()
        reply.metadata["signature_def"].Unpack(signatures)
        assert reply.model_spec.version.value >= 1
        outputs = signatures.signature_def["serving_default"].outputs
        assert {"heads", "labels", "confidence", "lengths", "status"} <= set(outputs)
        assert all(tensor.tensor_shape.dim[0].size == -1 for tensor in outputs.values())
        with pytest.raises(grpc.RpcError) as refusal:
            stub.Predict(predict_request("tfcharparse", "", {"text": [b"a"]}), timeout=10)
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_no_client_harms_the_others(address, text_parser, gold):
    """32 plain clients get what they would alone, while another sends long and malformed requests."""
    rows = [" ".join(sentence.forms).encode() for sentence in gold]
    expected = [sentence.heads for sentence in text_parser.parse(gold)]
    finished = threading.Event()

    def client(number):
        with plain_stub(address) as stub:
            while True:
                heads = to_array(stub.Predict(words(rows[number]), timeout=60).outputs["heads"])
                assert heads.tolist() == [list(expected[number])]  # with no other request's padding
                if finished.wait(0.05):
                    return

    with ThreadPoolExecutor(32) as pool, plain_stub(address) as stub:
        clients = [pool.submit(client, number) for number in range(32)]
        try:
            long_row = stub.Predict.future(words(b"az ebok " * 500), timeout=60)
            for request in tf_serving.malformed_requests("tfcharparse") * 3:
                with pytest.raises(grpc.RpcError):
                    stub.Predict(request, timeout=60)
            many = stub.Predict(words(*rows * 4), timeout=60).outputs
            assert to_array(long_row.result().outputs["lengths"]).tolist() == [1000]
        finally:
            finished.set()
        for future in clients:
            future.result()
    heads, lengths = to_array(many["heads"]).tolist(), to_array(many["lengths"])
    assert [row[:length] for row, length in zip(heads, lengths, strict=True)] == [*map(list, expected)] * 4


def test_tf_serving_changes_to_a_new_version_with_no_failure(real, bases):
    request = predict_request("feedforward", "", {"words": [b"az ebok"], "tags": [b"DET NOUN"]})
    with plain_stub(real.address) as stub, ThreadPoolExecutor(1) as pool:
        before = stub.Predict(request, timeout=30)
        exported = pool.submit(export, bases["feedforward"], bases["feedforward"])
        for _ in range(6000):
            reply = stub.Predict(request, timeout=30)
            assert reply.outputs["heads"] == before.outputs["heads"]
            if reply.model_spec.version.value != 1:
                break
            time.sleep(0.02)
    assert reply.model_spec.version.value == int(exported.result().name) == 2


def test_tf_serving_answers_over_rest(real, saved):
    if not real.rest_port:
        pytest.skip("the official binary would open its REST port on every interface")
    connection = HTTPConnection("127.0.0.1", real.rest_port, timeout=30)
    for signature, name, output in (("serving_default", "words", "labels"), ("parse_text", "text", "conllu")):
        body = {"signature_name": signature, "inputs": {name: ["az ebok fudik ."]}}
        connection.request("POST", "/v1/models/tfcharparse:predict", json.dumps(body))
        found = json.load(connection.getresponse())["outputs"]
        expected = saved.predict({name: [b"az ebok fudik ."]}, signature)
        assert found.keys() == expected.keys()
        assert found[output] == np.vectorize(bytes.decode)(expected[output]).tolist()
    connection.close()


@pytest.mark.parametrize("code", [grpc.StatusCode.RESOURCE_EXHAUSTED, grpc.StatusCode.UNAVAILABLE])
def test_a_busy_server_is_tried_again_and_called_busy(service, code):
    refusals, predict = [], service.Predict

    def busy(request, context):
        if refusals:
            context.abort(code, refusals.pop())
        return predict(request, context)

    service.Predict = busy
    with hosted(service) as address:
        remote = RemoteModel(address, "tfcharparse", 3)
        refusals += ["full"] * 2
        # gRPC's default would not keep a request of this size for another attempt.
        assert remote.predict({"words": [b"az ebok" + b" " * 300_000]})["lengths"].tolist() == [2]
        assert not refusals
        refusals += ["full"] * 5
        with pytest.raises(ServerError, match=r"the server is busy \(full\)"):
            remote.predict({"words": [b"az"]})
        remote.close()


def test_a_silent_or_dead_server_is_reported(opened, bilstm_model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        with pytest.raises(ServerError, match=r"no answer within 0\.2 s"):
            tfcharparse.connect(f"127.0.0.1:{port}", timeout=0.2)
        with pytest.raises(ServerError, match="is the port in use"):
            start_server(bilstm_model, port=port)
    running, address = start_server(bilstm_model, port=0)
    with tfcharparse.connect(address, timeout=2) as remote:
        running.stop(0).wait()
        with pytest.raises(ServerError, match="unreachable"):
            remote.parse([["a"]])
    with pytest.raises(ServerError, match="unreachable"):
        tfcharparse.connect(address, timeout=3600)  # with retries, this would wait for minutes


def test_the_local_server_bounds_a_request_but_not_for_a_row_that_is_refused(local, monkeypatch):
    remote = RemoteModel(local, "tfcharparse", 30)
    outputs = remote.predict({"words": [b"az ebok", *[b"a " * 20_000] * 9, b"a " * 3_000_000]})
    assert outputs["lengths"].tolist() == [2] + [0] * 10
    monkeypatch.setattr(server, "MAX_REPLY_BYTES", 10)
    for lines, name, message in (
        ({"words": [b"a " * 9000] * 18}, "serving_default", "a request may hold"),
        ({"text": [b"a" * 900_000] * 5}, "parse_text", "a request may hold"),
        ({"words": [b"a " * 9000, *[b""] * 200]}, "serving_default", "the rows times the words"),
        ({"words": [b""] * 10_001}, "serving_default", "at most 10,000"),
        ({"text": [b"az ebok", b" " * 100_000]}, "parse_text", "a reply may hold"),
    ):
        with pytest.raises(ServerError, match=message):
            remote.predict(lines, name)
    remote.close()


def test_the_local_server_joins_its_slices_into_the_graphs_answer(local, saved, gold, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_BYTES", 100)
    remote = RemoteModel(local, "tfcharparse", 30)
    for name, lines in requests_for(saved, gold).items():
        served, expected = remote.predict(lines, name), saved.predict(lines, name)
        assert served.keys() == expected.keys()
        for key in expected.keys() - {"confidence"}:
            np.testing.assert_array_equal(served[key], expected[key])
    remote.close()


def test_the_local_server_stops_working_for_a_client_that_has_left(service, saved, monkeypatch):
    started, left, ended = threading.Event(), threading.Event(), threading.Event()
    calls, predict, run = [], service.Predict, saved.predict

    def held(lines, signature):
        calls.append(lines)
        started.set()
        left.wait(30)
        return run(lines, signature)

    def watched(request, context):
        context.add_callback(left.set)
        try:
            return predict(request, context)
        finally:
            ended.set()

    service.Predict = watched
    monkeypatch.setattr(saved, "predict", held)
    with hosted(service) as address, plain_stub(address) as stub:
        call = stub.Predict.future(words(*[b"az" + b" " * 60_000] * 10))
        assert started.wait(30)
        call.cancel()
        assert ended.wait(30)
    assert len(calls) == 1


@pytest.mark.slow
def test_sigterm_lets_the_requests_in_hand_finish(bases):
    arguments = [BIN / "tfcharparse", "serve", bases["bilstm"], "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert address.startswith("127.0.0.1:")
            with plain_stub(address) as stub:
                # The first use of this signature takes a while. Calls on one connection arrive in order.
                request = predict_request("tfcharparse", "parse_text", {"text": [b"az ebok fudik. " * 500]})
                call = stub.Predict.future(request, timeout=60)
                stub.Predict(words(b"az"), timeout=60)
                process.send_signal(signal.SIGTERM)
                assert call.result().outputs["conllu"].string_val[0].count(b"\tfudik\t") == 500
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()


@pytest.mark.slow
def test_importing_the_serving_functions_is_quiet():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = command("python", "-c", "from tfcharparse.serving import export, serve", env=environment)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_shipped_configs_are_valid_and_keep_requests_apart():
    models = text_format.Parse((ROOT / "export/models.config").read_text(), model_server_config_pb2.ModelServerConfig())
    assert [model.name for model in models.model_config_list.config] == ["tfcharparse"]
    text_format.Parse((ROOT / "export/session.config").read_text(), config_pb2.ConfigProto())
    flags = dict(flag.partition("=")[::2] for flag in tf_serving.shipped_flags())
    assert "--enable_batching" not in flags
    copied = re.search(r"^COPY (.*) /config/$", (ROOT / "export/Dockerfile").read_text(), re.M)[1].split()
    assert {value for value in flags.values() if value.startswith("/")} == {f"/config/{name}" for name in copied}
