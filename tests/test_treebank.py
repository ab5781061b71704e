import gzip
import json
import random
import re

import pytest

from tests.helpers import SAMPLE, cli, command, random_tree, random_word, toy_sentence, tree_sentence
from tfcharparse import InputError, Sentence, Word, evaluate, read_conll, read_tokens, write_conll
from tfcharparse.treebank.trees import tree_fault

CLEAN = SAMPLE.read_bytes()
ROW = "1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.rstrip(),
        b"\n" + CLEAN.replace(b"\n\n", b"\n\n \n\n"),
        CLEAN.replace(b"\t_\n", b"\t_ \t\n"),
    ],
    ids=["clean", "bom", "crlf", "no final newline", "blank lines", "trailing spaces"],
)
def test_a_file_comes_back_clean_byte_for_byte(tmp_path, saved):
    (tmp_path / "in").write_bytes(saved)
    write_conll(read_conll(tmp_path / "in"), tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == CLEAN


def test_only_syntactic_words_are_words():
    assert [sentence.forms for sentence in read_conll(SAMPLE)] == [
        ["Il", "parle", "de", "le", "marché", "."],
        ["Zoé", "paie", "10 000", "et", "Léa", "5"],
        ["#", "et", "_"],
    ]


def test_random_sentences_round_trip_through_gzip(tmp_path):
    generator = random.Random(0)
    sentences = [
        Sentence(
            [
                Word(i, re.sub("[\t\n]", "\u2028", random_word(generator)), head=head)
                for i, head in enumerate(random_tree(generator, generator.randint(1, 9)), 1)
            ]
        )
        for _ in range(200)
    ]
    write_conll(sentences, tmp_path / "a.gz")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).startswith(b"1\t")
    assert [s.words for s in read_conll(tmp_path / "a.gz")] == [s.words for s in sentences]


def test_a_mutated_file_is_read_or_refused_by_line(tmp_path):
    generator, refused = random.Random(0), 0
    for _ in range(500):
        data = bytearray(CLEAN)
        data[generator.randrange(len(data))] = generator.choice(b"\t\n\r 0-._#\xff")
        (tmp_path / "in").write_bytes(data)
        try:
            assert all([w.id for w in s] == list(range(1, len(s) + 1)) for s in read_conll(tmp_path / "in"))
        except InputError as error:
            assert re.fullmatch(r".*in:\d+: .+", str(error))
            refused += 1
    assert 0 < refused < 500


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (ROW.replace("\t", " "), "needs tabs"),
        ("1\ta\t_\n", "found 3"),
        ("2" + ROW[1:], "expected ID 1"),
        (ROW.replace("\t0\t", "\tx\t"), "HEAD must be"),
        (ROW.replace("\ta\t", "\t\t"), "FORM is empty"),
        ("A kutya ugat .\n", "--input tokens"),
        ("1\t\udcff" + ROW[3:], "--encoding"),
        ("# alone\n", "no words"),
        ("x" * 1_000_001, "over 1,000,000 characters"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_errors_name_file_line_and_cause(tmp_path, line, cause):
    (tmp_path / "bad").write_bytes((ROW + "\n" + line).encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=f"bad:3: .*{cause}"):
        list(read_conll(tmp_path / "bad"))


def test_other_encodings_are_read_on_request(tmp_path):
    (tmp_path / "old").write_bytes(CLEAN.decode().encode("latin-1"))
    assert next(read_conll(tmp_path / "old", "latin-1"))[4].form == "marché"


def test_tokens_format(tmp_path):
    (tmp_path / "text").write_text("\ufeffa  10\u00a0000 \r\n\n# b\n", encoding="utf-8")
    assert [sentence.forms for sentence in read_tokens(tmp_path / "text")] == [["a", "10 000"], ["#", "b"]]
    with pytest.raises(InputError, match=r":4: .*--input conllu"):
        list(read_tokens(SAMPLE))


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    (tmp_path / "file").write_bytes(CLEAN + b"broken\n")
    with pytest.raises(InputError):
        write_conll(read_conll(tmp_path / "file"), tmp_path / "file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CLEAN + b"broken\n"]


@pytest.mark.parametrize(
    ("heads", "fault"),
    [
        ([0, 0, 2], None),
        ([0, 3, 2], "word 2 is on a cycle"),
        ([1], "word 1 is on a cycle"),
        ([0, 3], "word 2 has head 3, out of range"),
        ([None], "word 1 has no head"),
    ],
)
def test_tree_faults(heads, fault):
    assert tree_fault(heads) == fault


def test_the_score_table_is_utf8_in_any_locale(tmp_path):
    write_conll([Sentence([tree_sentence([0])[0]._replace(label="gyökér")])], tmp_path / "gold")
    done = command(
        "tfcharparse", "evaluate", *[tmp_path / "gold"] * 2, env={"PYTHONIOENCODING": "ascii"}, encoding="utf-8"
    )
    assert done.stdout.splitlines()[-1].split() == ["gyökér", "1", "1", "100.00", "100.00", "100.00"]


def test_conll18_equals_udeval(tmp_path, capsys):
    generator = random.Random(0)
    gold = [toy_sentence(generator) for _ in range(100)]

    def spoil(sentence):
        heads = random_tree(generator, len(sentence)) if generator.random() < 0.4 else sentence.heads
        changes = [{}, {}, {"label": "obl:tmp"}, {"upos": "X"}, {"feats": "Odd=Yes"}, {"feats": "Case=Acc|Odd=Yes"}]
        changes.append({"lemma": "other"})
        words = [w._replace(head=h, **generator.choice(changes)) for w, h in zip(sentence, heads, strict=True)]
        return Sentence(words, sentence.other_lines)

    files = tmp_path / "gold", tmp_path / "system"
    write_conll(gold, files[0])
    write_conll(map(spoil, gold), files[1])
    assert cli("evaluate", *files, "--json") == 0
    ours = json.loads(capsys.readouterr().out)
    official = dict(re.findall(r"^(\w+) *\|[^|]*\|[^|]*\| *([\d.]+)", command("udeval", "-v", *files).stdout, re.M))
    for name, theirs in {"uas": "UAS", "las": "LAS", "upos": "UPOS", "feats": "UFeats", "lemmas": "Lemmas"}.items():
        assert f"{ours[name]:.2f}" == official[theirs] != "100.00"


@pytest.mark.parametrize(("metric", "uas", "las"), [("conll18", 75, 75), ("eval07", 75, 50), ("conllx", 100, 200 / 3)])
def test_conventions(metric, uas, las):
    def sentence(*arcs):
        forms = ["a", "b", "$", "?!"]
        return [Sentence([Word(i + 1, forms[i], head=head, label=label) for i, (head, label) in enumerate(arcs)])]

    gold = sentence((0, "root"), (1, "obl:loc"), (1, "dep"), (1, "punct"))
    scores = evaluate(gold, sentence((0, "root"), (1, "obl"), (1, "dep"), (2, "punct")), metric)
    assert (scores.uas, scores.las) == pytest.approx((uas, las))
    assert scores.as_dict()["labels"]["root"] == {"gold": 1, "system": 1, "precision": 100, "recall": 100, "f1": 100}


def test_files_that_differ_in_text_are_not_scored():
    gold = list(read_conll(SAMPLE))
    with pytest.raises(InputError, match="sentence 3 is missing from the system"):
        evaluate(gold, gold[:2])
    with pytest.raises(InputError, match=r"gold one has 'Ilparledumarché.* at .*:1, the other has '#et_Zo.* at .*:22"):
        evaluate(gold, gold[::-1])
