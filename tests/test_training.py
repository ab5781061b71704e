import gzip
import json
import shutil
import subprocess
import time

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tfcharparse
from tests.helpers import (
    BIN,
    SAMPLE,
    SMALL_BILSTM,
    SMALL_FEEDFORWARD,
    SMALL_STACK_LSTM,
    assert_tree,
    cli,
    settings,
    text_of,
    tree_sentence,
)
from tfcharparse import Sentence, evaluate, read_conll, write_conll
from tfcharparse.models.presets import PRESETS
from tfcharparse.storage.folder import load_config, load_model
from tfcharparse.training import distillation
from tfcharparse.training.vectors import read_vectors

QUICK_FEEDFORWARD = settings(**SMALL_FEEDFORWARD, steps=3)


@pytest.mark.parametrize("preset", [name for name in PRESETS if "-" in name and name != "yu2017-cnn"])
def test_the_other_presets_of_the_papers_train_and_export(preset, toy, toy_files, gold, tmp_path):
    quick = QUICK_FEEDFORWARD if preset.startswith("yu") else settings(**SMALL_STACK_LSTM, steps=3)
    text = ["--unlabelled", toy / "text.txt"] if "w2v" in preset else []
    assert cli("train", *toy_files, *text, "--preset", preset, *quick, "--output", tmp_path / "model") == 0
    assert cli("export", tmp_path / "model", tmp_path / "base") == 0
    for sentence in tfcharparse.load(tmp_path / "base").parse(gold):
        assert_tree(sentence)


def test_vectors_cover_words_outside_the_treebank(toy_files, tmp_path):
    (tmp_path / "v.vec").write_text("3 2\naz 1 0\nke\u0301s 0 1\nfa 0 -1\n", encoding="utf-8")
    options = ["--preset", "yu2017-w2v", "--vectors", tmp_path / "v.vec", *QUICK_FEEDFORWARD]
    assert cli("train", *toy_files, *options, "--output", tmp_path / "model") == 0
    knife, tree = load_model(tmp_path / "model").scorer.words(tf.constant(["kés", "fa"])).numpy()
    np.testing.assert_allclose(knife - tree, [0, 2], atol=1e-6)


def test_binary_vector_files(tmp_path):
    from gensim.models import fasttext

    model = fasttext.FastText([["a", "b"]] * 5, vector_size=4, bucket=10)
    fasttext.save_facebook_model(model, str(tmp_path / "fasttext.bin"))
    model.wv.save_word2vec_format(tmp_path / "word2vec.bin", binary=True)
    first, second = (read_vectors(tmp_path / f"{name}.bin", PRESETS["yu2017-w2v"]) for name in ("fasttext", "word2vec"))
    assert sorted(first[0]) == sorted(second[0]) == ["a", "b"]
    np.testing.assert_allclose(first[1], second[1], atol=1e-5)


def test_a_killed_run_resumes_to_the_same_model(bilstm_model, bilstm_options, tmp_path, capfd):
    arguments = ["train", *bilstm_options, "--output", tmp_path / "model"]
    process = subprocess.Popen([BIN / "tfcharparse", *arguments])
    while not (tmp_path / "model/training/state.npz").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert cli(*arguments) == cli(*arguments, "--resume", "--seed", 2) == 1
    assert "with a different --seed" in capfd.readouterr().err
    assert cli(*arguments, "--resume") == 0
    assert "resuming from step" in capfd.readouterr().err
    resumed, unbroken = (json.loads((m / "model.json").read_bytes()) for m in (tmp_path / "model", bilstm_model))
    # The weight files also hold the names that Keras counts up for layers.
    assert resumed | {"checksums": None} == unbroken | {"checksums": None}
    weights = (
        [w for part in vars(load_model(m)).values() for w in part.get_weights()]
        for m in (tmp_path / "model", bilstm_model)
    )
    for pair in zip(*weights, strict=True):
        np.testing.assert_array_equal(*pair)


def test_early_stopping_keeps_the_best_model_and_logs_each_check(toy, toy_files, tmp_path):
    options = settings(**SMALL_FEEDFORWARD, steps=5000, check_every=5, patience=2, average=0)
    assert cli("train", *toy_files, "--preset", "yu2017-word", *options, "--output", tmp_path) == 0
    events = EventAccumulator(str(tmp_path / "logs"), {"tensors": 0}).Reload().Tensors("dev/las")
    history = [float(tf.make_ndarray(event.tensor_proto)) for event in events]
    assert np.argmax(history) == len(history) - 3
    dev = list(read_conll(toy / "dev.conllu"))
    assert evaluate(dev, tfcharparse.load(tmp_path).parse(dev), "eval07").las == pytest.approx(max(history))


def test_nothing_is_overwritten_unasked(feedforward_model, toy_files, tmp_path, capfd):
    model = shutil.copytree(feedforward_model, tmp_path / "model")
    train = ["train", *toy_files, "--preset", "yu2017-word", *QUICK_FEEDFORWARD, "--output"]
    assert cli(*train, model) == 1
    assert "holds a model" in capfd.readouterr().err
    assert cli(*train, tmp_path, "--overwrite") == 1
    assert "is not a model folder" in capfd.readouterr().err
    assert cli(*train, model, "--resume") == 1
    assert "with a different representations" in capfd.readouterr().err
    assert load_config(model).representations == ("char_cnn",)
    assert cli(*train, model, "--overwrite") == 0
    assert load_config(model).representations == ("lookup",)
    assert cli(*train, model, "--resume") == 0
    assert "is already trained" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "droput=0.1"], "unknown setting 'droput'"),
        (["--set", "dropout=1"], "dropout must be below 1"),
        (["--set", "lstm_units=many"], "bad value for lstm_units"),
        (["--preset", "yu2017-w2v"], "needs word vectors"),
        (["--unlabelled", "text"], "--unlabelled needs --teacher"),
        (["--input", "text"], "--input text needs --teacher"),
        (["--set", "representations=runes"], "choose from char_bilstm, char_cnn"),
        (["--preset", "yu2017-cnn", "--set", "tokenizer=true"], "for the presets that predict tags"),
        (["--dev", "absent"], "absent: not a file"),
    ],
)
def test_bad_options(options, message, tmp_path, capfd):
    assert cli("train", "--train", SAMPLE, "--output", tmp_path / "model", *options) == 1
    assert message in capfd.readouterr().err
    assert not (tmp_path / "model").exists()


def test_several_roots_are_learned_and_underivable_trees_reported(tmp_path, capfd):
    forest = tree_sentence([0, 1, 0, 0, 4])
    write_conll([tree_sentence([2, 3, 0, 1])] + [forest] * 20, tmp_path / "train.conll")
    options = ["--preset", "yu2017-word", *settings(**SMALL_FEEDFORWARD, steps=100, average=0)]
    assert cli("train", "--train", tmp_path / "train.conll", *options, "--output", tmp_path / "model") == 0
    assert "left out 1 of 19 training trees that attardi cannot derive" in capfd.readouterr().err
    assert tfcharparse.load(tmp_path / "model").parse([forest])[0].heads == forest.heads


@pytest.mark.parametrize("start", ["bilstm_model", "feedforward_model"])
def test_fine_tuning_grows_the_vocabularies_and_keeps_what_was_learned(start, request, gold, tmp_path):
    source = request.getfixturevalue(start)
    write_conll([*read_conll(SAMPLE), *gold[:10]] * 4, tmp_path / "new.conllu")
    files = ["--train", tmp_path / "new.conllu", "--dev", SAMPLE]
    steps = 150 if start == "bilstm_model" else 600
    options = settings(steps=steps, check_every=steps)
    assert cli("train", *files, "--init-from", source, *options, "--output", tmp_path / "model") == 0
    parser = tfcharparse.load(tmp_path / "model")
    assert "orphan" in parser.parse(read_conll(SAMPLE))[1].labels
    assert evaluate(gold[10:], parser.parse(gold[10:])).las > 85
    if parser.reads_text:
        assert evaluate(gold[10:], parser.parse_text(text_of(gold[10:]))).as_dict()["lemmas"] > 90
        assert [s.forms for s in parser.parse_text(text_of(read_conll(SAMPLE)))] == [
            s.forms for s in read_conll(SAMPLE)
        ]


def test_distillation_learns_from_the_teacher_and_survives_an_interruption(
    bilstm_model, toy, gold, tmp_path, monkeypatch
):
    write_conll(gold[:2], tmp_path / "two.conllu")
    (tmp_path / "text.gz").write_bytes(gzip.compress((toy / "text.txt").read_bytes()))
    arguments = [
        "train",
        "--train",
        tmp_path / "two.conllu",
        "--dev",
        toy / "dev.conllu",
        "--output",
        tmp_path / "model",
    ]
    arguments += ["--teacher", bilstm_model, "--unlabelled", tmp_path / "text.gz", "--preset", "fast"]
    arguments += settings(**SMALL_BILSTM, steps=300, check_every=300, tokenizer=False, lemmatizer=False)
    written = []

    def write_or_interrupt(sentences, path, confidence):
        written.append(path.name)
        if len(written) == 3:
            raise KeyboardInterrupt
        write_conll(sentences, path, confidence)

    monkeypatch.setattr(distillation, "SENTENCES_PER_PART", 100)
    monkeypatch.setattr(distillation, "write_conll", write_or_interrupt)
    assert cli(*arguments) == 130
    assert cli(*arguments, "--resume") == 0
    assert [int(name[:9]) for name in written] == [0, 1, 2, 2, 3]
    assert evaluate(gold, tfcharparse.load(tmp_path / "model").parse([s.forms for s in gold])).las > 90


def test_a_teacher_labels_running_text(bilstm_model, gold, tmp_path):
    (tmp_path / "text").write_text(text_of(gold).replace(" az ", "\naz "), encoding="utf-8")
    parts = distillation.label(bilstm_model, tmp_path / "text", tmp_path / "labelled", "utf-8", running_text=True)
    assert evaluate(gold, (sentence for part in parts for sentence in read_conll(part))).las > 90


def test_a_huge_tag_set_and_a_long_sentence_train(toy, tmp_path):
    def with_rare_tags(number, sentence):
        return Sentence([w if w.upos == "DET" else w._replace(xpos=f"{number}+{w.id}") for w in sentence])

    sentences = [with_rare_tags(*pair) for pair in enumerate(list(read_conll(toy / "train.conllu")) * 2)]
    write_conll([*sentences, tree_sentence([0, *range(1, 150)])], tmp_path / "train.conllu")
    files = ["--train", tmp_path / "train.conllu", "--dev", toy / "dev.conllu"]
    options = settings(**SMALL_BILSTM, steps=200, check_every=200, tokenizer=False, lemmatizer=False)
    assert cli("train", *files, *options, "--output", tmp_path / "m") == 0
    assert len(load_model(tmp_path / "m").scorer.known.tags) > 2000
    parsed = tfcharparse.load(tmp_path / "m").parse([["az", "ebok", "fudik", "."]])[0]
    assert [word.upos for word in parsed] == ["DET", "NOUN", "VERB", "PUNCT"]


def test_confidence_is_calibrated_on_dev(model, parser, toy):
    dev = list(read_conll(toy / "dev.conllu"))
    parsed = parser.parse(dev)
    mean = np.mean([word.confidence for sentence in parsed for word in sentence])
    assert 100 * mean == pytest.approx(evaluate(dev, parsed, "eval07").las, abs=2)
