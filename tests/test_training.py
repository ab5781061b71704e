import json
import shutil
import subprocess
import time
import unicodedata
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tfcharparse
from tests.helpers import (
    BIN,
    SAMPLE,
    SECRETS,
    SMALL_BILSTM,
    SMALL_FEEDFORWARD,
    SMALL_STACK_LSTM,
    as_example,
    assert_tree,
    cli,
    settings,
    tree_sentence,
    trees,
)
from tfcharparse import Sentence, evaluate, read_conll, write_conll
from tfcharparse.data.licences import licence_beside
from tfcharparse.graph import frozen
from tfcharparse.graph.decode import decode
from tfcharparse.layers.vocabulary import fingerprints
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_config, load_model, write_model
from tfcharparse.training.calibrate import calibrate
from tfcharparse.training.dev import DevSet
from tfcharparse.training.options import Options
from tfcharparse.training.start import initial_pipeline
from tfcharparse.treebank.trees import tree_fault

QUICK_FEEDFORWARD = settings(**SMALL_FEEDFORWARD, steps=3)


# With the toy models and the test of vectors, these have every representation in every scorer that uses it.
WHOLE_RUNS = ["yu2017-lstm-w2v", "ballesteros2015-chars"]


@pytest.mark.slow
@pytest.mark.parametrize("preset", [name for name in PRESETS if "-" in name and name not in WHOLE_RUNS])
def test_the_other_presets_of_the_papers_learn_and_parse(preset, gold, tmp_path):
    """Eagerly, since a whole run spends seconds on building graphs."""
    (tmp_path / "v.vec").write_text("1 2\naz 1 0\n")
    small = SMALL_FEEDFORWARD if preset.startswith("yu") else SMALL_STACK_LSTM
    vectors = tmp_path / "v.vec" if "w2v" in preset else None
    options = Options(train=gold, output=tmp_path, preset=preset, settings=small, vectors=vectors)
    config = options.config(None)
    examples = [as_example(sentence, config.oracle) for sentence in gold[:3]]
    scorer = initial_pipeline(examples, config, options, None).scorer
    loss, gradients = scorer.gradients({k: tf.constant(v) for k, v in next(scorer.batches(examples, 0, 0)).items()})
    assert np.isfinite(loss)
    assert all(np.isfinite(tf.convert_to_tensor(gradient)).all() for gradient in gradients)
    inputs = {"words": tf.constant(examples[0].words), "tags": tf.constant(examples[0].upos)}
    heads = decode(Pipeline(scorer), inputs, tf.constant([len(examples[0])]), scorer.tables()).heads
    assert tree_fault(heads.numpy().tolist()) is None


@pytest.mark.parametrize("preset", WHOLE_RUNS)
def test_presets_of_the_papers_train_and_export(preset, toy, toy_files, gold, tmp_path):
    quick = QUICK_FEEDFORWARD if preset.startswith("yu") else settings(**SMALL_STACK_LSTM, steps=3)
    text = ["--unlabelled", toy / "text.txt"] if "w2v" in preset else []
    assert cli("train", *toy_files, *text, "--preset", preset, *quick, "--output", tmp_path / "model") == 0
    assert cli("export", tmp_path / "model", tmp_path / "base") == 0
    for sentence in tfcharparse.load(tmp_path / "base").parse(gold):
        assert_tree(sentence)


def test_a_killed_run_resumes_to_the_same_model(bilstm_model, bilstm_options, tmp_path, capfd):
    arguments = ["train", *bilstm_options, "--output", tmp_path / "model"]
    process = subprocess.Popen([BIN / "tfcharparse", *arguments])
    while not (tmp_path / "model/unfinished.tfcharparse/model.npz").exists():
        assert process.poll() is None
        time.sleep(0.02)
    assert cli(*arguments, "--overwrite") == 1
    assert "another run is training" in capfd.readouterr().err
    process.kill()
    process.wait()
    assert cli(*arguments) == cli(*arguments, "--resume", "--seed", 2) == 1
    assert "with a different --seed" in capfd.readouterr().err
    assert cli(*arguments, "--resume") == 0
    assert "resuming from step" in capfd.readouterr().err
    resumed, unbroken = (json.loads((m / "model.json").read_bytes()) for m in (tmp_path / "model", bilstm_model))
    # The graph also holds the names that Keras counts up for layers, and logs have a name of their own.
    assert resumed | {"checksums": None, "files": None} == unbroken | {"checksums": None, "files": None}
    weights = ([w.numpy() for w in load_model(m).weights().values()] for m in (tmp_path / "model", bilstm_model))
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
    assert load_config(model).as_dict()["representations"] == ("char_cnn",)
    mine = [model / name for name in ("training/a.conllu", "logs/notes", "my.weights.h5", "saved_model/README")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        shutil.copy(toy_files[1], path)
    train[2], old_logs = mine[0], set(model.glob("logs/events*"))
    assert cli(*train, model, "--overwrite") == 0
    assert [path.read_bytes() for path in mine] == [toy_files[1].read_bytes()] * 4
    assert old_logs and old_logs.isdisjoint(model.glob("logs/events*"))
    assert load_config(model).as_dict()["representations"] == ("lookup",)
    assert cli(*train, model, "--resume") == 0
    assert "is already trained" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "droput=0.1"], "unknown setting 'droput'"),
        (["--set", "dropout=1"], "dropout must be below 1"),
        (["--set", "lstm_units=many"], "bad value for lstm_units"),
        (["--preset", "yu2017-w2v"], "needs word vectors"),
        (["--unlabelled", "text", "--preset", "yu2017-cnn"], "nothing in this run would use --unlabelled"),
        (["--vectors", "text"], "nothing in this run would use --vectors"),
        (["--teacher", "model"], "--teacher needs --unlabelled"),
        (["--new-scheme"], "--new-scheme needs --init-from"),
        (["--input", "text"], "--input is the format of --unlabelled"),
        (["--set", "representations=runes"], "choose from char_bilstm, char_cnn"),
        (["--preset", "yu2017-cnn", "--set", "tokenizer=true"], "for the presets that predict tags"),
        (["--dev", "absent"], "absent: not a file"),
    ],
)
def test_bad_options(options, message, tmp_path, capfd):
    assert cli("train", "--train", SAMPLE, "--output", tmp_path / "model", *options) == 1
    assert message in capfd.readouterr().err
    assert not (tmp_path / "model").exists()


@pytest.mark.slow
def test_several_roots_are_learned_and_underivable_trees_reported(tmp_path, capfd):
    forest = tree_sentence([0, 1, 0, 0, 4])
    write_conll([tree_sentence([2, 3, 0, 1])] + [forest] * 20, tmp_path / "train.conll")
    options = ["--preset", "yu2017-word", *settings(**SMALL_FEEDFORWARD, steps=100, average=0)]
    assert cli("train", "--train", tmp_path / "train.conll", *options, "--output", tmp_path / "model") == 0
    assert "left out 1 of 19 training trees that attardi cannot derive" in capfd.readouterr().err
    assert tfcharparse.load(tmp_path / "model").parse([forest])[0].heads == forest.heads


def test_a_huge_tag_set_and_a_long_sentence_train(toy, tmp_path):
    def with_rare_tags(number, sentence):
        return Sentence([w if w.upos == "DET" else w._replace(xpos=f"{number}+{w.id}") for w in sentence])

    sentences = [with_rare_tags(*pair) for pair in enumerate(list(read_conll(toy / "train.conllu")) * 2)]
    write_conll([*sentences, tree_sentence([0, *range(1, 150)])], tmp_path / "train.conllu")
    files = ["--train", tmp_path / "train.conllu", "--dev", toy / "dev.conllu"]
    options = settings(**SMALL_BILSTM, steps=100, check_every=100, tokenizer=False, lemmatizer=False)
    assert cli("train", *files, *options, "--output", tmp_path / "m") == 0
    assert len(load_model(tmp_path / "m").scorer.known.tags) > 2000
    parsed = tfcharparse.load(tmp_path / "m").parse([["az", "ebok", "fudik", "."]])[0]
    assert [word.upos for word in parsed] == ["DET", "NOUN", "VERB", "PUNCT"]


def test_calibration_learns_how_often_arcs_are_wrong(bilstm_model, toy):
    """Against a dev set in which every object has another label, confidence has to fall, and to the right level."""
    dev = list(read_conll(toy / "train.conllu"))
    spoilt = [Sentence([w._replace(label="other") if w.label == "obj" else w for w in s]) for s in dev]
    scorer = load_model(bilstm_model).scorer
    scorer.calibration.assign(0 * scorer.calibration)
    dev_set = DevSet(scorer, [as_example(sentence) for sentence in spoilt])
    calibrate(dev_set)
    chances = 1 / (1 + np.exp(-dev_set.parse_with_features()[1] @ scorer.calibration.numpy()))
    assert 75 < dev_set.score().las < 92
    assert 100 * chances.mean() == pytest.approx(dev_set.score().las, abs=0.5)


def test_confidence_is_calibrated_on_dev(model, parser, toy):
    dev = list(read_conll(toy / "dev.conllu"))
    parsed = parser.parse(dev)
    chances = [word.confidence for sentence in parsed for word in sentence]
    assert 100 * np.mean(chances) == pytest.approx(evaluate(dev, parsed, "eval07").las, abs=2)
    assert len(set(chances)) > 10


def test_a_model_records_what_it_is(text_parser, toy):
    info, dev = text_parser.info, list(read_conll(toy / "dev.conllu"))
    words = sum(map(len, read_conll(toy / "train.conllu")))
    assert info["trained_on"][0] == {"source": "treebank", "name": "train.conllu", "sentences": 301, "words": words}
    assert info["dev_scores"]["las"] == pytest.approx(evaluate(dev, text_parser.parse(dev), "eval07").las, abs=0.01)
    assert (info["version"], info["settings"]["lstm_units"]) == (tfcharparse.__version__, 16)
    assert info["labels"] == ["advmod", "cc", "dep", "det", "nsubj", "obj", "obl:loc", "punct", "root"]


def test_a_licence_is_taken_from_a_ud_release(tmp_path):
    (tmp_path / "README.md").write_text("# Summary\r\nLicense: CC BY-NC-SA 3.0\r\nGenre: news\r\n")
    assert licence_beside([tmp_path / "hu-ud-train.conllu"]) == "CC BY-NC-SA 3.0"
    assert licence_beside([tmp_path / "hu-ud-train.conllu", tmp_path / "mine.conllu"]) is None


def test_no_word_seen_once_is_in_the_model(model, toy):
    counts = Counter(text for s in read_conll(toy / "train.conllu") for w in s for text in {w.form, w.lemma})
    once = [word for word, count in counts.items() if count == 1 and len(word) > 5]
    content = b"".join(path.read_bytes() for path in model.rglob("*") if path.is_file())
    assert set(SECRETS) <= set(once)
    spellings = (unicodedata.normalize(form, text) for w in once for text in (w, w.lower()) for form in ("NFC", "NFD"))
    assert [word for word in set(spellings) if word.encode() in content] == []
    hashes = fingerprints(SECRETS[:2])
    assert not [key for key in hashes if str(key // 100).encode() in content]


def test_the_weights_are_stored_once_and_large_ones_as_variables(feedforward_model, gold, tmp_path, monkeypatch):
    pipeline = load_model(feedforward_model)
    kernel = pipeline.scorer.actions.kernel.numpy().tobytes()
    assert sum(path.read_bytes().count(kernel) for path in feedforward_model.rglob("*") if path.is_file()) == 1
    monkeypatch.setattr(frozen, "LARGEST_CONSTANT", 100)
    write_model(pipeline, ContextEncoder(pipeline.scorer.settings), tmp_path, {})
    assert kernel in next(tmp_path.rglob("variables.data*")).read_bytes()
    for pair in zip(pipeline.scorer.get_weights(), load_model(tmp_path).scorer.get_weights(), strict=True):
        np.testing.assert_array_equal(*pair)
    assert trees(tfcharparse.load(tmp_path).parse(gold)) == trees(tfcharparse.load(feedforward_model).parse(gold))

    data = next(tmp_path.rglob("variables.data*"))
    data.write_bytes(data.read_bytes().replace(kernel, kernel[::-1]))
    for open_model in (tfcharparse.load, load_model):
        with pytest.raises(tfcharparse.ModelError, match=r"variables\.data.*damaged model"):
            open_model(tmp_path)
