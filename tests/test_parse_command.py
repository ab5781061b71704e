"""`tfcharparse parse` in long jobs and pipes, and what it keeps of its input."""

import json
import os
import select
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import tfcharparse
from tests.helpers import SAMPLE, cli, text_of
from tfcharparse import InputError, Parser, Sentence, Word, from_conllu
from tfcharparse.inference.runtime import SavedModel

CLEAN = SAMPLE.read_bytes()


@pytest.fixture(scope="module")
def backend(bilstm_model):
    """Stays open, so that each command need not load the model."""
    saved = SavedModel(bilstm_model)
    yield SimpleNamespace(manifest=saved.manifest, prepare=saved.prepare, predict=saved.predict, close=lambda: None)
    saved.close()


@pytest.fixture
def run(backend, bilstm_model, monkeypatch):
    monkeypatch.setattr(tfcharparse, "load", lambda _: Parser(backend, workers=2))
    return lambda *arguments: cli("parse", bilstm_model, *arguments)


@pytest.fixture
def parse(run, tmp_path):
    def parse(content, *options):
        (tmp_path / "in").write_bytes(content)
        assert run(tmp_path / "in", "-o", tmp_path / "out", *options) == 0
        return (tmp_path / "out").read_text(encoding="utf-8")

    return parse


def test_what_belongs_to_the_old_tree_is_cleared_unless_kept(parse):
    earlier = parse(CLEAN, "--confidence", "--keep", "deps")
    assert all(piece in earlier for piece in ("Confidence=", "\n5.1\tpaie", "\t2:nsubj\t"))
    for before, after in zip(from_conllu(CLEAN.decode()), from_conllu(parse(earlier.encode())), strict=True):
        assert [(word.deps, word.misc) for word in after] == [("_", word.misc) for word in before]
        assert after.other_lines == [(place, line) for place, line in before.other_lines if line[:3] != "5.1"]
    conllx = b"1\taz\t_\t_\t_\t_\t2\tX\t2\tX\n2\tebok\t_\t_\t_\t_\t0\tY\t0\tY\n"
    for options, expected in (([], [("_", "_")] * 2), (["--keep", "deps"], [("2", "X"), ("0", "Y")])):
        assert [(word.deps, word.misc) for word in from_conllu(parse(conllx, *options))[0]] == expected


def test_kept_cells_stay_and_empty_ones_are_predicted(parse, backend):
    given = Sentence([Word(1, "az", "mine", "MINE", feats="A=b"), Word(2, "ebok"), Word(3, "fudik")])
    from_python, from_words = Parser(backend).parse([given, ["az", "ebok"]], keep=["upos", "lemma"])
    [from_command] = from_conllu(parse(given.to_conllu().encode(), "--keep", "UPOS,lemma"))
    for sentence in (from_python, from_command):
        assert [word[2:6] for word in sentence.words[:2]] == [
            ("mine", "MINE", "_", "_"),
            ("eb", "NOUN", "_", "Case=Nom"),
        ]
    assert from_words[0].upos == "DET"
    with pytest.raises(InputError, match="cannot keep 'head'; choose from lemma"):
        Parser(backend).parse([given], keep=["head"])


def test_extra_columns_come_back(parse):
    [sentence] = from_conllu(parse(b"# global.columns = ID NER FORM\n1\tO\taz\n2\tB-X\tebok\n"))
    assert (sentence.extra_columns, sentence[0].upos) == ({"NER": ("O", "B-X")}, "DET")


def test_json_has_a_sentence_a_line(parse, backend, gold):
    lines = parse(text_of(gold).encode(), "--input", "text", "--format", "json").splitlines()
    for found, sentence in zip(map(json.loads, lines), Parser(backend).parse_text(text_of(gold)), strict=True):
        assert (found["sent_id"], found["text"], found["words"]) == (
            sentence.sent_id,
            sentence.text,
            sentence.to_records(),
        )
    found = json.loads(parse(CLEAN, "--format", "json").splitlines()[0])
    assert found["multiword_tokens"] == [{"first": 3, "last": 4, "form": "du", "space_after": True}]


@pytest.mark.parametrize(
    ("kind", "good", "bad", "numbers"),
    [
        (
            "conllu",
            CLEAN,
            [b"1\ta\t_\n2\tb\n\n", b"# \xff\n1\ta" + b"\t_" * 8 + b"\n\n", b"x" * 2_500_000 + b"\n\n"],
            [1, 31, 61],
        ),
        ("tokens", b"az ebok\n", [b"\xff\n", b"a " * 10_001 + b"\n", ("é" * 600_000).encode() + b"\n"], [1, 3, 5]),
        ("text", b"az ebok fudik.\n\n", [b"eb\xff ok\n", b"\xfe\n"], [1, 4]),
    ],
    ids=["conllu", "tokens", "text"],
)
def test_skip_invalid_names_each_line_and_parses_the_rest(parse, run, tmp_path, capfd, kind, good, bad, numbers):
    expected = parse(good * len(bad), "--input", kind)
    assert parse(b"".join(each + good for each in bad), "--input", kind, "--skip-invalid") == expected
    *named, summary = capfd.readouterr().err.splitlines()
    assert [line.split(":")[2] for line in named] == list(map(str, numbers))
    assert summary.endswith(f"left out: {len(bad)}")
    assert run(tmp_path / "in", "--input", kind) == 1
    assert "--skip-invalid" in capfd.readouterr().err
    (tmp_path / "in").write_bytes(bad[0])
    assert run(tmp_path / "in", "--input", kind, "--skip-invalid", "-o", tmp_path / "out") == 1
    assert (tmp_path / "out").read_text(encoding="utf-8") == expected


@pytest.mark.parametrize(
    ("options", "questions"),
    [
        (["conllu"], ["1\taz" + "\t_" * 8 + "\n\n1\teb", "ok" + "\t_" * 8 + "\n\n"]),
        (["tokens"], ["az ebok\nebát", " fudik\n"]),
        (["text"], ["az ebok fudik.\n", "ebát fudik\n\naz\n", "ebok fudik.\n", "\nebok fudik.\n"]),
        (["text", "--by-line"], ["az ebok\n", "ebát fudik\neb", "ok\n"]),
    ],
    ids=["conllu", "tokens", "text", "lines"],
)
def test_a_co_process_gets_each_answer_before_it_asks_again(parse, run, options, questions):
    expected = parse("".join(questions).encode(), "--format", "json", "--input", *options).splitlines(keepends=True)
    (source, asking), (listening, sink) = os.pipe(), os.pipe()
    with ThreadPoolExecutor(1) as pool:
        status = pool.submit(run, f"/dev/fd/{source}", "-o", f"/dev/fd/{sink}", "--format", "json", "--input", *options)
        try:
            for question, answer in zip(questions, expected, strict=True):
                os.write(asking, question.encode())
                assert select.select([listening], [], [], 60)[0], "no answer"
                assert json.loads(os.read(listening, 65_536)) == json.loads(answer, parse_float=roughly)
        finally:
            os.close(asking)
    assert status.result() == 0
    for descriptor in (source, listening, sink):
        os.close(descriptor)


def roughly(number):
    return pytest.approx(float(number), abs=2e-3)
