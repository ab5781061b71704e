import pickle
import random
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import tfcharparse
from tests.helpers import BIN, SAMPLE, as_example, assert_tree, cli, command, random_word, trees
from tfcharparse import InputError, Sentence, Word, evaluate, read_conll
from tfcharparse.storage.folder import load_model
from tfcharparse.training.dev import DevSet


def tagged(forms):
    return Sentence([Word(i, form, upos="NOUN") for i, form in enumerate(forms, 1)])


class Recorder(SimpleNamespace):
    """A backend that makes each word a root, and notes how many bytes it is sent."""

    def __init__(self):
        super().__init__(manifest={}, sent=[], prepare=lambda signature: None)

    def predict(self, lines, signature):
        self.sent.append(sum(map(len, lines["words"])))
        lengths = np.array([len(row.split()) for row in lines["words"]])
        heads = np.zeros((len(lengths), lengths.max()), int)
        return {"heads": heads, "lengths": lengths, "status": [b""] * len(lengths)}


@pytest.mark.parametrize("place", ["form", "misc", "comment"])
def test_huge_tokens_and_comments_fill_windows_and_batches(place):
    huge, backend, taken = "x" * 200_000, Recorder(), []

    def sentences():
        for _ in range(200):
            taken.append(1)
            word = Word(1, huge if place == "form" else "a", misc=huge if place == "misc" else "_")
            yield Sentence([word], [(0, f"# {huge}")] if place == "comment" else [])

    ahead = [len(taken) - done for done, _ in enumerate(tfcharparse.Parser(backend).stream(sentences()))]
    assert len(ahead) == 200
    assert max(ahead) < 40
    assert max(backend.sent) < 500_000


def test_a_parser_pickles_as_its_path_and_options(text_parser, bilstm_model):
    pickled = pickle.dumps(text_parser)
    assert len(pickled) < 500 + len(str(bilstm_model))
    assert trees(pickle.loads(pickled).parse_text("az ebok fudik.")) == trees(text_parser.parse_text("az ebok fudik."))


def test_a_backend_that_cannot_be_forked_fails_at_once_with_the_cure(monkeypatch):
    parser = tfcharparse.Parser(Recorder())
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(tfcharparse.Error, match=r"open it after the fork.*spawn"):
        parser.parse([["a"]])


def test_new_words_are_parsed_by_their_suffixes(parser, gold):
    blank = [Sentence([Word(w.id, w.form, upos=w.upos if parser.tag_column else "_") for w in s]) for s in gold]
    scores = evaluate(gold, parser.parse(blank)).as_dict()
    assert scores["las"] > 90
    assert scores["upos"] > 95


def test_trees_do_not_depend_on_batch_order_or_padding(model, parser, gold):
    generator = random.Random(0)
    forms = [form for sentence in gold for form in sentence.forms]
    sentences = [tagged(generator.choices(forms, k=generator.choice([0, 1, 4, 9, 70]))) for _ in range(150)]
    alone = [parser.parse([sentence])[0] for sentence in sentences]
    with tfcharparse.load(model, workers=3, batch_size=7) as small_batches:
        for together in (parser.parse(sentences), small_batches.parse(sentences[::-1])[::-1]):
            assert trees(together) == trees(alone)
            confidences = ([word.confidence for sentence in group for word in sentence] for group in (together, alone))
            np.testing.assert_allclose(*confidences, atol=1e-3)


def test_any_unicode_gives_a_tree_however_it_is_composed(parser):
    generator = random.Random(0)
    sentences = [[random_word(generator) for _ in range(generator.randint(1, 12))] for _ in range(200)]
    parsed = parser.parse(map(tagged, sentences))
    assert [sentence.forms for sentence in parsed] == sentences
    for sentence in parsed:
        assert_tree(sentence)
        assert all(0 <= word.confidence <= 1 for word in sentence)
    for form in ("NFC", "NFD"):
        assert trees(parser.parse(tagged(unicodedata.normalize(form, w) for w in s) for s in sentences)) == trees(
            parsed
        )


def test_a_long_sentence_parses_and_a_longer_one_is_refused(parser):
    assert_tree(parser.parse([tagged(["az", "ebok"] * 2500)])[0])
    with pytest.raises(InputError, match="sentence 2: the sentence has over 10,000 words"):
        parser.parse([tagged(["a"]), tagged(["a"] * 10_001)])


@pytest.mark.parametrize("bad", ["a string", ["a", "list"], [["a", ""]], [["a", 1]], [None]])
def test_what_is_no_list_of_sentences_is_refused(bad):
    with pytest.raises(InputError, match=r"list of|string that is not empty"):
        tfcharparse.Parser(Recorder()).parse(bad)


def test_random_weights_still_give_trees(model):
    pipeline, generator = load_model(model), random.Random(0)
    sentences = [tagged(random_word(generator) for _ in range(generator.randint(1, 40))) for _ in range(30)]
    dev = DevSet(pipeline.scorer, [as_example(Sentence([w._replace(head=0) for w in s])) for s in sentences])
    for seed, scale in enumerate([0, 0.1, 1, 10]):
        for weight in pipeline.scorer.trainable_weights:
            weight.assign(scale * np.random.default_rng(seed).normal(size=weight.shape).astype(np.float32))
        for sentence in dev.parse_with_features()[0]:
            assert_tree(sentence)
            assert set(sentence.labels) <= set(pipeline.scorer.known.labels)


def test_a_file_as_users_save_it_gives_the_clean_result(bilstm_model, toy, tmp_path):
    clean = (toy / "test.conllu").read_text(encoding="utf-8")
    messy = "\ufeff\n" + unicodedata.normalize("NFD", clean).replace("\n\n", "\n\n\n").replace("\n", " \r\n").rstrip()
    (tmp_path / "messy").write_bytes(messy.encode())
    (tmp_path / "old").write_bytes(clean.encode("iso8859-2"))
    assert cli("parse", bilstm_model, toy / "test.conllu", "-o", tmp_path / "clean") == 0
    assert cli("parse", bilstm_model, tmp_path / "messy", "-o", tmp_path / "messy") == 0
    assert cli("parse", bilstm_model, tmp_path / "old", "-o", tmp_path / "old", "--encoding", "iso8859-2") == 0
    results = [(tmp_path / name).read_bytes().decode() for name in ("clean", "messy", "old")]
    assert results[0] == unicodedata.normalize("NFC", results[1]) == results[2]


def test_load_is_quiet_and_a_forked_child_parses_and_exits(bilstm_model):
    program = f"""
import os, signal, sys, tfcharparse
parser = tfcharparse.load({str(bilstm_model)!r}, workers=2)
sentences = [["az", "ebok", "fudik", "."]] * 200
expected = parser.parse(sentences).to_conllu()
if not os.fork():
    signal.alarm(120)
    assert parser.parse(sentences).to_conllu() == expected
    assert parser.parse_text("az ebok fudik.")[0].heads == [2, 3, 0, 3]
    parser.close()
    sys.exit()
assert os.wait()[1] == 0
assert parser.parse(sentences).to_conllu() == expected"""
    done = command("python", "-c", program)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_columns_that_are_not_predicted_come_back(bilstm_model, tmp_path):
    assert cli("parse", bilstm_model, SAMPLE, "-o", tmp_path / "out", "--confidence", "--keep", "deps") == 0
    for before, after in zip(read_conll(SAMPLE), read_conll(tmp_path / "out"), strict=True):
        assert after.other_lines == before.other_lines
        assert [(w.form, w.deps) for w in after] == [(w.form, w.deps) for w in before]
        assert [w.misc.partition("|")[2] or "_" for w in after] == [w.misc for w in before]
        assert all(0 <= float(w.misc[len("Confidence=") :].partition("|")[0]) <= 1 for w in after)


def test_a_column_that_was_empty_in_training_is_not_predicted(text_parser):
    word = text_parser.parse([Sentence([Word(1, "az", xpos="kept"), Word(2, "ebok")])])[0][0]
    assert (word.upos, word.xpos) == ("DET", "kept")


def test_a_model_that_reads_tags_needs_them(feedforward_model, gold):
    parser = tfcharparse.load(feedforward_model)
    with pytest.raises(InputError, match="sentence 1: this model reads UPOS tags"):
        parser.parse([["az", "ebok"]])
    with pytest.raises(InputError, match="one tag for each word"):
        parser.parse([["az", "ebok"]], tags=[["DET"]])
    from_lists = parser.parse([s.forms for s in gold], tags=[[w.upos for w in s] for s in gold])
    assert [s.heads for s in from_lists] == [s.heads for s in parser.parse(gold)]


def test_the_signature_gives_a_bad_row_a_status_and_the_others_trees(model, parser):
    words = [b"az ebok fudik .", b"", b"a " * 10_001, b"\xff\xfe  b\n", b"a b", b"a" * 1_000_001]
    tags = [b"DET NOUN VERB PUNCT", b"", b"X " * 10_001, b"X X", b"X", b"X"]
    loaded = tf.saved_model.load(model / "saved_model")
    lines = {"words": words, "tags": tags} if parser.tag_column else {"words": words}
    outputs = loaded.signatures["serving_default"](**{name: tf.constant(rows) for name, rows in lines.items()})
    assert outputs["lengths"].numpy().tolist() == [4, 0, 0, 2, 0 if parser.tag_column else 2, 0]
    assert [bool(status) for status in outputs["status"].numpy()] == [False, False, True, False, "tags" in lines, True]
    assert outputs["heads"].numpy()[:2].tolist() == [[2, 3, 0, 3], [0, 0, 0, 0]]
    for rows in ([], [b""]):
        empty = loaded.signatures["serving_default"](**dict.fromkeys(lines, tf.constant(rows, tf.string)))
        assert empty["heads"].shape == (len(rows), 0)


def test_parse_is_quiet_and_loads_neither_keras_nor_tfds(bilstm_model):
    program = f"""
import sys
from tfcharparse.cli import main
status = main(["parse", {str(bilstm_model)!r}, "--input", "tokens"])
assert not {{"keras", "tensorflow_datasets", "apache_beam"}} & set(sys.modules)
sys.exit(status)"""
    done = command("python", "-c", program, input="az ebok fudik .\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[1] == "2\tebok\teb\tNOUN\t_\tCase=Nom\t3\tnsubj\t_\t_"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["info", "none"],
        ["evaluate", str(SAMPLE), str(SAMPLE)],
        ["train", "--demo", "--output=x", "--set=a=1"],
    ],
)
def test_light_commands_do_not_import_tensorflow(arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "tfcharparse", *arguments], capture_output=True)
    assert b"tfcharparse.cli" in done.stderr
    assert b"tensorflow" not in done.stderr


def test_a_closed_pipe_ends_quietly(feedforward_model, toy):
    arguments = [BIN / "tfcharparse", "parse", feedforward_model, toy / "train.conllu"]
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 141


def test_bad_input_is_one_line_and_empty_input_is_fine(bilstm_model, toy, tmp_path, capfd):
    assert cli("parse", bilstm_model, toy / "text.txt", "-o", tmp_path / "out") == 1
    assert capfd.readouterr().err.startswith(f"tfcharparse: {toy}/text.txt:1: not CoNLL")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "empty").touch()
    assert cli("parse", bilstm_model, tmp_path / "empty") == 0
    assert capfd.readouterr().out == ""


def test_kept_tags_narrow_the_others_and_pick_the_lemma(text_parser):
    sentence = Sentence([Word(1, "ebok", upos="VERB"), Word(2, "fudik", upos="NOUN", feats="Case=Ine"), Word(3, ".")])
    free, kept = (text_parser.parse([sentence, ["az"]], keep=keep)[0] for keep in ([], ["upos", "feats"]))
    assert [(w.upos, w.feats, w.lemma) for w in free[:2]] == [("NOUN", "Case=Nom", "eb"), ("VERB", "_", "fudni")]
    assert [(w.upos, w.feats) for w in kept] == [("VERB", "_"), ("NOUN", "Case=Ine"), ("PUNCT", "_")]
    assert kept[0].lemma != "eb" and kept[1].lemma != "fudni"
    [by_feats] = text_parser.parse([sentence], keep=["feats"])
    assert (by_feats[0].upos, by_feats[1].upos) == ("NOUN", "NOUN")
