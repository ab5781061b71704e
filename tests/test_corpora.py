import gzip
import json
import subprocess
import sys
import time

import apache_beam as beam
import psutil
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.options.value_provider import RuntimeValueProvider
from apache_beam.testing.util import assert_that, equal_to

from tests.helpers import BIN, cli, text_of, trees
from tfcharparse import read_conll
from tfcharparse.corpora import ParseDocuments, records, runners, steps, transform
from tfcharparse.treebank.conll import format_sentence


class Bucket(LocalFileSystem):
    """Stands in for a remote store: bucket:///a/b is the local /a/b."""

    @classmethod
    def scheme(cls):
        return "bucket"

    def match(self, patterns, limits=None):
        [result] = LocalFileSystem(None).match([pattern.removeprefix("bucket://") for pattern in patterns])
        for file in result.metadata_list:
            file.path = "bucket://" + file.path
        return [result]

    def open(self, path, *options):
        return super().open(path.removeprefix("bucket://"), *options)


def errors(folder):
    listed = map(json.loads, (folder / "errors.jsonl").read_text().splitlines())
    return [(error["file"].rpartition("/")[2], error["line"], error["error"]) for error in listed]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture
def loaded(text_parser, monkeypatch):
    """Spares the commands the loading of the model."""
    monkeypatch.setattr(transform.tfcharparse, "load", lambda *_, **__: text_parser)
    monkeypatch.setattr(text_parser, "close", lambda: None)


@pytest.fixture
def corpus(bilstm_model, loaded, tmp_path, monkeypatch):
    """Runs the command in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    return lambda pattern, *options: cli("corpus", bilstm_model, pattern, "--output", "out", *options)


@pytest.fixture
def parse(bilstm_model, loaded, tmp_path):
    """What `parse` makes of some bytes."""

    def run(content, *options):
        (tmp_path / "for-parse").write_bytes(content)
        assert cli("parse", bilstm_model, tmp_path / "for-parse", *options, "-o", tmp_path / "from-parse") == 0
        return (tmp_path / "from-parse").read_bytes()

    return run


@pytest.fixture
def s3(monkeypatch):
    """A client of a server on loopback with the bucket "texts", and the options that point Beam at it."""
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)  # even a client that loses its options stays here
    client = boto3.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id="x", aws_secret_access_key="x")
    client.create_bucket(Bucket="texts")
    keys = ["--s3_access_key_id", "x", "--s3_secret_access_key", "x"]
    yield client, ["--s3_endpoint_url", url, "--s3_region_name", "us-east-1", *keys]
    server.stop()


def test_the_transform_keeps_keys_sets_bad_documents_aside_and_loads_once(bilstm_model, text_parser, gold, monkeypatch):
    texts = {f"doc{i}": text_of(gold[i : i + 3]) for i in range(30)}
    expected = [(key, "".join(map(format_sentence, text_parser.parse_text(text)))) for key, text in texts.items()]
    loads, load = [], transform.tfcharparse.load
    monkeypatch.setattr(transform.tfcharparse, "load", lambda *a, **k: loads.append(a) or load(*a, **k))
    monkeypatch.setattr(transform, "BATCH_CHARACTERS", 500)
    with beam.Pipeline("FnApiRunner") as pipeline:
        documents = pipeline | beam.Create([*texts.items(), ("bytes", b"\xff"), ("none", None)])
        results = documents | ParseDocuments(f"bucket://{bilstm_model}/saved_model")
        assert_that(results["parsed"], equal_to(expected), "parsed")
        assert_that(
            results["failed"], equal_to([("bytes", "not valid UTF-8"), ("none", "expected a string, found NoneType")])
        )
    assert len(loads) == 1


def test_two_worker_processes_listen_on_loopback_and_give_the_output_of_parse(bilstm_model, parse, toy, tmp_path):
    workers = ["--direct_num_workers", 2, "--direct_running_mode", "multi_processing"]
    arguments = ["corpus", bilstm_model, toy / "*.txt", "--input", "tokens", "--output", tmp_path / "out", *workers]
    process = psutil.Popen([BIN / "tfcharparse", *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    hosts = set()
    while not hosts and process.poll() is None:
        time.sleep(0.2)
        hosts = {link.laddr.ip for link in process.net_connections() if link.status == psutil.CONN_LISTEN}
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert (*process.communicate(), process.returncode) == (b"", b"", 0)
    expected = parse((toy / "text.txt").read_bytes(), "--input", "tokens")
    assert (tmp_path / "out/text.txt.conllu").read_bytes() == expected
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["errors.jsonl", "text.txt.conllu"]


def test_each_file_keeps_its_order_and_bad_records_are_listed(corpus, parse, gold, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(steps, "PART_CHARACTERS", 200)
    text = "\r\n\r\n".join(text_of(gold[i : i + 2]) for i in range(0, 60, 2)).encode()
    files = {
        "a/x.gz": gzip.compress(text),
        "b/x": b"\xef\xbb\xbfaz\n\nebok\n\xff\n\nebok",
        "b/empty": b"",
        "b/cut.gz": b"\x1f\x8b",
    }
    write(tmp_path / "in", files)
    assert corpus("in/**", "--input", "text") == 1
    assert "2 bad records" in capfd.readouterr().err
    assert [error[:2] for error in errors(tmp_path / "out")] == [("cut.gz", 1), ("x", 4)]
    assert (tmp_path / "out/a/x.gz.conllu").read_bytes() == parse(text, "--input", "text")
    assert [(s.sent_id, s.text) for s in read_conll("out/b/x.conllu")] == [("1", "az"), ("2", "ebok")]
    assert (tmp_path / "out/b/empty.conllu").read_bytes() == b""
    assert corpus("in/**", "--input", "text") == 1
    assert "holds a finished job" in capfd.readouterr().err


def test_by_line_a_bad_line_costs_no_other(corpus, parse, gold, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD", 200)
    a, b, c, d = (text_of([sentence]).encode() + b"\n" for sentence in gold[:4])
    write(tmp_path, {"in": a + b"\xff\n" + b + b"\n" + b"x" * 700 + b"\n" + c + b"\xff\n" + d})
    assert corpus("in", "--input", "text", "--by-line") == 1
    assert [line for _, line, _ in errors(tmp_path / "out")] == [2, 5, 7]
    assert (tmp_path / "out/in.conllu").read_bytes() == parse(a + b + b"\n" + c + d, "--input", "text", "--by-line")


def test_json_lines_keep_their_ids(corpus, tmp_path):
    good = [{"id": "b", "text": "ebok fudik. az ebát fudik."}, {"text": "fudik."}, {"id": 70, "text": "fudik."}]
    bad = [{"id": name, "text": "a"} for name in ("a\n1", None, True, 1.5, ["a"], "", "b", 2, "70")]
    bad += [[], {"id": "c"}, {"text": None}, {"text": "\ud800"}]
    lines = [*map(json.dumps, good + bad), '{"text": "cut', json.dumps({"id": "c", "text": "fudik."})]
    write(tmp_path, {"in": "\n".join(lines).encode()})
    assert corpus("in", "--input", "jsonl") == 1
    firsts = [sentence.other_lines[0][1] for sentence in read_conll("out/in.conllu")]
    assert firsts == ["# newdoc id = b", "# sent_id = 2", "# newdoc id = 2", "# newdoc id = 70", "# newdoc id = c"]
    assert [line for _, line, _ in errors(tmp_path / "out")] == list(range(4, len(lines)))
    assert ("in", 10, "line 1 has the same id") in errors(tmp_path / "out")


def test_a_bad_sentence_costs_no_other(model, parser, gold, tmp_path):
    blocks = [format_sentence(sentence) for sentence in gold[:4]]
    (tmp_path / "in").write_text(
        blocks[0] + blocks[1].replace("\n2\t", "\n7\t") + "".join(blocks[2:]), encoding="utf-8"
    )
    assert cli("corpus", model, tmp_path / "in", "--output", tmp_path / "out") == 1
    line = (blocks[0] + blocks[1].partition("\n2\t")[0]).count("\n") + 2
    assert errors(tmp_path / "out") == [("in", line, "expected ID 2, found '7'")]
    assert trees(read_conll(tmp_path / "out/in.conllu")) == trees(parser.parse([gold[0], *gold[2:4]]))


def test_comments_that_a_blank_line_cuts_off_stay_with_the_next_sentence(corpus, parse, gold, tmp_path):
    content = "".join(f"# a note\n\n\n{format_sentence(sentence)}" for sentence in gold[:3]).encode()
    write(tmp_path, {"in": content})
    assert corpus("in") == 0
    assert (tmp_path / "out/in.conllu").read_bytes() == parse(content)


PLUS = "# global.columns = FORM ID UPOS DEPS NE\n"
PLUS_SENTENCE = "az\t1\tMINE\t2:det\tO\nebok\t2\t_\t0:root\tB\n\n"


@pytest.mark.parametrize("options", [[], ["--keep", "upos,deps", "--confidence"]])
def test_conllu_plus_and_kept_columns_are_as_in_parse(corpus, parse, tmp_path, monkeypatch, options):
    monkeypatch.setattr(steps, "PART_CHARACTERS", 60)
    content = (PLUS + PLUS_SENTENCE * 5 + "# global.columns = FORM XPOS\n" + "#ebok\tN\n\nfudik\tV\n\n" * 2).encode()
    write(tmp_path, {"in": content})
    assert corpus("in", *options) == 0
    assert (tmp_path / "out/in.conllu").read_bytes() == parse(content, *options)
    assert ("MINE\t" in (tmp_path / "out/in.conllu").read_text()) == bool(options)


def test_the_columns_are_declared_even_if_the_first_sentence_is_bad(corpus, parse, tmp_path):
    bad = PLUS_SENTENCE.replace("\t2\t", "\t7\t")
    write(tmp_path, {"in": (PLUS + bad + PLUS_SENTENCE + bad + PLUS_SENTENCE).encode()})
    assert corpus("in") == 1
    assert [line for _, line, _ in errors(tmp_path / "out")] == [3, 9]
    assert (tmp_path / "out/in.conllu").read_bytes() == parse((PLUS + PLUS_SENTENCE * 2).encode())


def test_no_file_is_passed_over_whatever_its_name(corpus, tmp_path):
    names = ["a\\b", "c[1]", ".hidden", "line\nbreak", "not-utf8-\udcff", "x.bz2"]
    write(tmp_path / "in", dict.fromkeys(names, b"ebok fudik"))
    write(tmp_path, {"elsewhere/d": b"ebok fudik", "run1/.tfcharparse-partial/mine": b""})
    (tmp_path / "in/dangling").symlink_to("absent")
    (tmp_path / "in/linked").symlink_to("../elsewhere")
    assert corpus("in/**", "--input", "tokens", "--output", "run[1]") == 1
    assert errors(tmp_path / "run[1]") == [("dangling", 1, "cannot open the file: No such file or directory")]
    outputs = [f"{name}.conllu" for name in (*names, "linked/d")]
    assert names_in(tmp_path / "run[1]") == sorted([*outputs, "dangling.conllu", "errors.jsonl"])
    assert all(len(list(read_conll(tmp_path / "run[1]" / name))) == 1 for name in outputs)
    assert names_in(tmp_path / "run1") == [".tfcharparse-partial/mine"]


def test_a_full_disk_is_one_line_and_the_job_can_be_run_again(corpus, parse, tmp_path, monkeypatch, capfd, caplog):
    write(tmp_path / "out", {"a": b"ebok fudik", "b": b"az ebok fudik"})
    join = steps.Steps.join

    def join_the_first_only(self, number, parts):
        if number:
            raise OSError(28, "No space left on device")
        return join(self, number, parts)

    with monkeypatch.context() as patch:
        patch.setattr(steps.Steps, "join", join_the_first_only)
        assert corpus("out/**", "--input", "tokens") == 1
    assert capfd.readouterr().err == "tfcharparse: the job failed: [Errno 28] No space left on device\n"
    assert "Traceback" not in caplog.text

    # The second run may replace the first one's files, and no others; nor does it take them for input.
    write(tmp_path, {"c": b"ebok", "out/c.conllu": b"mine"})
    assert corpus("c", "--input", "tokens") == 1
    assert "c.conllu exists" in capfd.readouterr().err
    (tmp_path / "out/c.conllu").unlink()
    assert (tmp_path / "out/a.conllu").exists()
    assert corpus("out/**", "--input", "tokens") == 0
    assert names_in(tmp_path / "out") == ["a", "a.conllu", "b", "b.conllu", "errors.jsonl"]
    assert (tmp_path / "out/b.conllu").read_bytes() == parse(b"az ebok fudik", "--input", "tokens")


def test_steps_that_run_twice_double_nothing(corpus, parse, toy, tmp_path, monkeypatch):
    class Twice(beam.PTransform):
        """Delivers each element twice, so that the next step also runs twice or sees both copies."""

        def expand(self, pairs):
            groups = pairs | "Pairs" >> beam.FlatMap(lambda pair: [pair, pair]) | group()
            return groups | "Groups" >> beam.FlatMap(lambda pair: [pair, pair])

    group = beam.GroupByKey
    monkeypatch.setattr(beam, "GroupByKey", Twice)
    monkeypatch.setattr(steps, "PART_CHARACTERS", 4000)
    text = (toy / "text.txt").read_bytes()
    write(tmp_path, {"in": b"\xff\n" + text})
    assert corpus("in", "--input", "tokens") == 1
    assert (tmp_path / "out/in.conllu").read_bytes() == parse(text, "--input", "tokens")
    assert [line for _, line, _ in errors(tmp_path / "out")] == [1]


def test_s3(corpus, parse, s3, monkeypatch, capfd):
    client, options = s3
    split = steps.Steps.split
    monkeypatch.setattr(transform, "_THIS_PROCESS", "this one")

    def split_in_a_new_process(self, file):
        transform._THIS_PROCESS = "another"
        FileSystems.set_options(None)
        RuntimeValueProvider.set_runtime_options(None)
        return split(self, file)

    monkeypatch.setattr(steps.Steps, "split", split_in_a_new_process)
    for name, content in {"in/a\\b.txt": b"ebok fudik", "in/c/empty.txt": b"", "in/other": b"az"}.items():
        client.put_object(Bucket="texts", Key=name, Body=content)
    assert corpus("s3://texts/in/**/*.txt", "--input", "tokens", "--output", "s3://texts/run[1]", *options) == 0
    keys = [entry["Key"] for entry in client.list_objects_v2(Bucket="texts", Prefix="run")["Contents"]]
    assert {key: client.get_object(Bucket="texts", Key=key)["Body"].read() for key in keys} == {
        "run[1]/a\\b.txt.conllu": parse(b"ebok fudik", "--input", "tokens"),
        "run[1]/c/empty.txt.conllu": b"",
        "run[1]/errors.jsonl": b"",
    }
    assert corpus("s3://absent/*", *options) == 1
    assert "s3://absent/*: An error occurred (NoSuchBucket)" in capfd.readouterr().err


def test_dask(corpus, parse, bilstm_model, tmp_path):
    distributed = pytest.importorskip("distributed")
    write(tmp_path / "in", {"a": b"ebok fudik\n\xff\n", "b": b"az ebok fudik"})
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        options = ["--runner", "DaskRunner", "--dask_client_address", cluster.scheduler_address]
        assert corpus("in/*", "--input", "tokens", *options) == 1
        with beam.Pipeline(runners.DASK_RUNNER, argv=options) as pipeline:
            results = pipeline | beam.Create([("good", "az"), ("bad", b"\xff")]) | ParseDocuments(bilstm_model)
            _ = results["failed"] | beam.MapTuple(lambda key, reason: (tmp_path / key).write_text(reason))
        pipeline.result.client.close()
    assert (tmp_path / "out/b.conllu").read_bytes() == parse(b"az ebok fudik", "--input", "tokens")
    assert [error[:2] for error in errors(tmp_path / "out")] == [("a", 2)]
    assert (tmp_path / "bad").read_text() == "not valid UTF-8" and not (tmp_path / "good").exists()


def test_beams_own_options_are_taken(corpus, tmp_path):
    write(tmp_path, {"in": b"ebok fudik"})
    options = ["--extra_package", "x.whl", "--experiment=x", "--no_pipeline_type_check", "--no_wait_until_finish"]
    assert corpus("in", "--input", "tokens", *options) == 0
    assert len(list(read_conll("out/in.conllu"))) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent*"], "no file matches"),
        (["a", "b"], "give one PATTERN"),
        (["a", "--confidenc"], "unknown option --confidenc"),
        (["a", "--keep", "head"], "cannot keep 'head'"),
        (["a", "--keep", "upos", "--input", "text"], "only conllu input"),
        (["a", "--runner", "Slow"], "Unexpected pipeline runner"),
        (["a", "--runner", "DaskRunner"], "the `dask` extra"),
        (["s3://texts/a"], "the `s3` extra"),
        (["a", "--output", "gs://b/a"], "the `gcs` extra"),
        (["hdfs://a"], "the `hdfs` extra"),
    ],
)
def test_bad_options(corpus, monkeypatch, capfd, arguments, message):
    # Without their clients, no store can be reached.
    for client in ("boto3", "google.cloud.storage", "hdfs", "distributed"):
        monkeypatch.setitem(sys.modules, client, None)
    assert corpus(*arguments) == 1
    assert message in capfd.readouterr().err
