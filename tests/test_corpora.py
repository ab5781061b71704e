import gzip
import json
import subprocess
import time

import apache_beam as beam
import psutil
import pytest
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.testing.util import assert_that, equal_to

from tests.helpers import BIN, cli, text_of, trees
from tfcharparse import read_conll
from tfcharparse.corpora import ParseDocuments, job, transform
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
    records = map(json.loads, (folder / "errors.jsonl").read_text().splitlines())
    return sorted((record["file"].rpartition("/")[2], record["line"], record["error"]) for record in records)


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


def test_two_worker_processes_listen_on_loopback_and_give_the_output_of_parse(bilstm_model, toy, tmp_path):
    workers = ["--direct_num_workers", 2, "--direct_running_mode", "multi_processing"]
    arguments = ["corpus", bilstm_model, toy / "*.txt", "--input", "tokens", "--output", tmp_path, *workers]
    process, hosts = psutil.Popen([BIN / "tfcharparse", *map(str, arguments)], stdout=subprocess.PIPE), set()
    while not hosts and process.poll() is None:
        time.sleep(0.2)
        hosts = {link.laddr.ip for link in process.net_connections() if link.status == psutil.CONN_LISTEN}
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert (process.stdout.read(), process.wait()) == (b"", 0)
    assert cli("parse", bilstm_model, toy / "text.txt", "--input", "tokens", "-o", tmp_path / "expected") == 0
    assert (tmp_path / "text.txt.conllu").read_bytes() == (tmp_path / "expected").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["errors.jsonl", "expected", "text.txt.conllu"]


def test_each_file_keeps_its_order_and_bad_records_are_listed(bilstm_model, gold, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(job, "PART_CHARACTERS", 200)
    text = "\r\n\r\n".join(text_of(gold[i : i + 2]) for i in range(0, 60, 2)).encode()
    files = {
        "a/x.gz": gzip.compress(text),
        "b/x": b"\xef\xbb\xbfaz\n\n\xff\n\nebok",
        "b/empty": b"",
        "b/cut.gz": b"\x1f\x8b",
    }
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(content)
    arguments = ["corpus", bilstm_model, tmp_path / "in/**", "--input", "text", "--output", tmp_path / "out"]
    assert cli(*arguments) == 1
    assert "2 bad records" in capfd.readouterr().err
    assert [error[:2] for error in errors(tmp_path / "out")] == [("cut.gz", 1), ("x", 3)]
    assert cli("parse", bilstm_model, tmp_path / "in/a/x.gz", "--input", "text", "-o", tmp_path / "expected") == 0
    assert (tmp_path / "out/a/x.gz.conllu").read_bytes() == (tmp_path / "expected").read_bytes()
    assert [(s.sent_id, s.text) for s in read_conll(tmp_path / "out/b/x.conllu")] == [("1", "az"), ("2", "ebok")]
    assert (tmp_path / "out/b/empty.conllu").read_bytes() == b""
    assert cli(*arguments) == 1
    assert "holds a finished job" in capfd.readouterr().err


def test_json_lines_keep_their_ids(bilstm_model, tmp_path):
    records = [{"id": "b", "text": "ebok fudik. az ebát fudik."}, {"id": "a\n1", "text": "a"}, [], {"text": "fudik."}]
    (tmp_path / "in").write_text("\n".join(map(json.dumps, records)))
    assert cli("corpus", bilstm_model, tmp_path / "in", "--input", "jsonl", "--output", tmp_path / "out") == 1
    firsts = [sentence.other_lines[0][1] for sentence in read_conll(tmp_path / "out/in.conllu")]
    assert firsts == ["# newdoc id = b", "# sent_id = 2", "# newdoc id = 4"]
    assert [line for _, line, _ in errors(tmp_path / "out")] == [2, 3]


def test_a_bad_sentence_costs_no_other(model, parser, gold, tmp_path):
    blocks = [format_sentence(sentence) for sentence in gold[:4]]
    (tmp_path / "in").write_text(
        blocks[0] + blocks[1].replace("\n2\t", "\n7\t") + "".join(blocks[2:]), encoding="utf-8"
    )
    assert cli("corpus", model, tmp_path / "in", "--output", tmp_path / "out") == 1
    line = (blocks[0] + blocks[1].partition("\n2\t")[0]).count("\n") + 2
    assert errors(tmp_path / "out") == [("in", line, "expected ID 2, found '7'")]
    assert trees(read_conll(tmp_path / "out/in.conllu")) == trees(parser.parse([gold[0], *gold[2:4]]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["absent*"], "no file matches"), (["a", "b"], "give one PATTERN"), (["a", "--confidenc"], "unknown option")],
)
def test_bad_options(bilstm_model, tmp_path, capfd, arguments, message):
    assert cli("corpus", bilstm_model, *arguments, "--output", tmp_path) == 1
    assert message in capfd.readouterr().err
