import numpy as np
import pytest
import tensorflow as tf

import tfcharparse
from tests.helpers import SAMPLE, as_example, cli, settings, text_of
from tfcharparse import InputError, Sentence, evaluate, read_conll, write_conll
from tfcharparse.graph.decode import decode
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.storage.folder import load_model
from tfcharparse.training import Options, train
from tfcharparse.training.start import initial_pipeline


def test_a_few_corrections_are_learned_and_cost_nothing_else(bilstm_model, text_parser, gold, tmp_path):
    corrections = list(read_conll(SAMPLE))
    # As with real corrections, much of what they hold was right already.
    right, gold = gold[:10], gold[10:]
    output = train(
        train=corrections + right, init_from=str(bilstm_model), output=str(tmp_path / "model"), licence="CC0"
    )
    parser = tfcharparse.load(output)
    assert evaluate(corrections, text_parser.parse(corrections)).las < 40
    tuned = evaluate(corrections, parser.parse([sentence.forms for sentence in corrections])).as_dict()
    assert min(tuned["upos"], tuned["lemmas"]) > 90
    assert tuned["las"] > 50  # the toy's frozen LSTMs of 16 units cannot be steered into all of another language
    before, after = (evaluate(gold, p.parse_text(text_of(gold))).as_dict() for p in (text_parser, parser))
    for name in ("las", "upos", "feats", "lemmas", "words_f1", "sentences_f1"):
        assert after[name] >= before[name] - 1, name
    assert set(parser.info["labels"]) == {*text_parser.info["labels"], *(x for s in corrections for x in s.labels)}
    assert [source["name"] for source in parser.info["trained_on"]][::2] == ["train.conllu", "sentences"]
    assert (parser.info["licence"], parser.info["settings"]["learning_rate"]) == ("CC0", 0.008)


@pytest.mark.parametrize("start", ["bilstm_model", "feedforward_model"])
def test_a_new_scheme_replaces_the_labels_and_keeps_what_was_learned(start, request, gold, tmp_path):
    renamed = [Sentence([w._replace(label=w.label.replace("det", "article")) for w in s], s.other_lines) for s in gold]
    write_conll([*read_conll(SAMPLE), *renamed[:10]] * 4, tmp_path / "new.conllu")
    files = ["--train", tmp_path / "new.conllu", "--dev", tmp_path / "new.conllu", "--output", tmp_path / "model"]
    steps = 140 if start == "bilstm_model" else 600
    options = ["--init-from", request.getfixturevalue(start), "--new-scheme", *settings(steps=steps, check_every=steps)]
    assert cli("train", *files, *options) == 0
    parser = tfcharparse.load(tmp_path / "model")
    assert "orphan" in parser.parse(read_conll(SAMPLE))[1].labels
    assert "dep" not in parser.info["labels"]
    # The feed-forward parser gets 83 to 91, by the seed, and about 60 if it starts from nothing.
    assert evaluate(renamed[10:], parser.parse(renamed[10:])).las > (85 if start == "bilstm_model" else 78)
    if parser.reads_text:
        assert evaluate(renamed[10:], parser.parse_text(text_of(gold[10:]))).as_dict()["lemmas"] > 90
        assert [s.forms for s in parser.parse_text(text_of(read_conll(SAMPLE)))] == [
            s.forms for s in read_conll(SAMPLE)
        ]


def test_what_train_cannot_take_from_python(bilstm_model, gold, tmp_path):
    cyclic = Sentence([word._replace(head=word.id) for word in gold[0]])
    for options, message in (
        ({}, "give one of --train"),
        ({"train": []}, "no sentences"),
        ({"train": [["az", "ebok"]]}, "a list of Sentences"),
        ({"train": [gold[0], cyclic]}, "sentence 2: word 1 is on a cycle"),
        ({"train": gold, "preset": "best"}, "unknown preset"),
        ({"train": gold, "settings": {"steps": 2.5}}, "bad value for steps"),
        ({"train": gold, "init_from": bilstm_model, "settings": {"word_dim": 2}}, "cannot change word_dim"),
    ):
        with pytest.raises(InputError, match=message):
            train(output=tmp_path / "model", **options)
        assert not (tmp_path / "model").exists()


def test_new_tags_labels_and_words_change_no_answer_before_training(bilstm_model, gold):
    start, examples = load_model(bilstm_model), [as_example(sentence) for sentence in read_conll(SAMPLE)]
    options = Options(train=SAMPLE, init_from=bilstm_model, output="unused")
    grown = initial_pipeline(examples, start.scorer.settings, options, start).scorer
    assert len(grown.known.tags) > len(start.scorer.known.tags)
    lines = {"words": tf.constant([form for sentence in (*gold[:9], *read_conll(SAMPLE)) for form in sentence.forms])}
    lengths = tf.constant([len(sentence) for sentence in (*gold[:9], *examples)])
    before, after = (decode(Pipeline(scorer), lines, lengths, scorer.tables()) for scorer in (start.scorer, grown))
    np.testing.assert_array_equal(before.heads, after.heads)
    for name, column in before.columns.items():
        np.testing.assert_array_equal(tf.gather(*column), tf.gather(*after.columns[name]))
