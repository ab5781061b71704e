"""What the scorers learn from, and that decoding shows them the same."""

import random
from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import entropy

from tests.helpers import SMALL_BILSTM, SMALL_FEEDFORWARD, as_example, new_scorer, random_tree, toy_sentence
from tfcharparse import Sentence, Word
from tfcharparse.data.example import UNKNOWN
from tfcharparse.data.gaps import mark_gaps
from tfcharparse.models.labels import best_labels
from tfcharparse.models.presets import PRESETS
from tfcharparse.models.scorers.bilstm_loss import Predictions, cross_entropy, disagreement
from tfcharparse.models.tags import ANY
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.transitions.nodes import Nodes

NO_NOISE = {"dropout": 0, "word_dropout": 0, "char_dropout": 0, "char_min_count": 1}
QUIET_BILSTM = {**SMALL_BILSTM, **NO_NOISE, "weight_dropout": 0}


def tensors(batch):
    return {name: tf.constant(array) for name, array in batch.items()}


def decoded_losses(scorer, example):
    """The loss of each of the oracle's actions, as the decode scores them."""
    actions = scorer.configurations([example])[0].actions
    nodes = Nodes.from_lengths(tf.constant([len(example)]))

    @tf.function(autograph=False)
    def follow():
        inputs = {"words": tf.constant(example.words), "tags": tf.constant(example.upos)}
        encoded = scorer.encode(nodes, inputs, scorer.tables())

        def policy(view):
            return tf.gather(actions, [view.step]), (scorer.score(encoded, view), view.penalty), {}

        return scorer.machine.run(nodes, policy, [(tf.float32, len(scorer.machine.system.actions))] * 2, {}).notes

    return (*follow(), actions)


@pytest.fixture
def crossing():
    """A tree with crossing arcs, deep enough to fill the feature templates, and with capitals and curly quotes."""
    forms = "Az “ Ebok KÉS fu\u00addik az ebát ” é .".split()
    heads = [3, 3, 5, 7, 0, 4, 5, 7, 8, 5]
    return Sentence(
        [
            Word(i, f, upos="AB"[i % 2], head=h, label="xy"[i % 2] if h else "root")
            for i, (f, h) in enumerate(zip(forms, heads, strict=True), 1)
        ]
    )


@pytest.mark.slow
def test_the_bilstm_scores_a_configuration_in_decoding_as_in_training(crossing, monkeypatch):
    example = as_example(crossing)
    assert "SWAP" in example.actions
    scorer = new_scorer(PRESETS["default"].updated(QUIET_BILSTM), [example])
    decoded, _, actions = decoded_losses(scorer, example)
    batch, seen, original = tensors(next(scorer.batches([example], 0, 0))), [], scorer._action_logits
    monkeypatch.setattr(scorer, "_action_logits", lambda *a, **k: seen.append(original(*a, **k)) or seen[0])
    vectors = tf.gather(scorer._word_table(batch["words"]), batch["tokens"])
    scorer._loss([vectors], scorer.tag_embedding(batch["tag_candidates"]), batch)
    np.testing.assert_array_equal(batch["actions"][: len(actions)], actions)
    np.testing.assert_allclose(seen[0][: len(actions)], decoded, atol=1e-4)
    assert np.std(decoded, 0).min() > 1e-3


def test_disagreement_is_the_symmetric_divergence_over_real_words_and_steps():
    one, other = (Predictions(*[tf.math.log([chances, chances])] * 4, []) for chances in ([0.5, 0.5], [0.9, 0.1]))
    batch = {"legal": tf.constant([[True, True], [False, False]]), "tokens": tf.constant([2, 1])}
    divergence = (entropy([0.5, 0.5], [0.9, 0.1]) + entropy([0.9, 0.1], [0.5, 0.5])) / 2
    assert float(disagreement(one, other, batch, tag_weight=2)) == pytest.approx(5 * divergence, rel=1e-5)


def test_smoothing_and_the_neighbours_guesses_add_their_shares_to_the_loss():
    scores, guess = tf.math.log([[0.8, 0.2]]), tf.math.log([[0.6, 0.4]])
    found = Predictions(scores, tf.zeros([1, 144]), scores, scores, [guess, guess])
    batch = {"actions": [0], "legal": [[True, True]], "tokens": [2], "heads": [0], "tag_candidates": [0, 1]}
    batch |= {"choices": [[[0], [0], [0]]], "chances": [[[1.0], [1.0], [0.0]]], "tag_cells": [[1, ANY, ANY]]}

    def loss(**changes):
        config = PRESETS["default"].updated({"label_smoothing": 0, "neighbour_weight": 0, **changes})
        return float(cross_entropy(found, tensors(batch), tf.constant([[0, 0, 0], [1, 0, 0]]), config))

    assert loss() == pytest.approx(-2 * np.log(0.8) - 2 * np.log(0.2))
    assert loss(label_smoothing=0.1) - loss() == pytest.approx(-0.1 * np.log(0.8 * 0.2), rel=1e-4)
    assert loss(neighbour_weight=0.5) - loss() == pytest.approx(-np.log(0.4), rel=1e-4)


def test_a_guess_from_the_neighbours_sees_neither_the_word_nor_another_sentence(crossing):
    scorer = new_scorer(PRESETS["default"].updated(SMALL_BILSTM), [as_example(crossing)])
    first, sentences = tf.random.stateless_normal([5, 32], [0, 0]), tf.constant([0, 0, 0, 1, 1])
    guesses = np.array(scorer._from_neighbours(first, sentences))

    def moved_by(node):
        """The (direction, node) of each guess that the node's outputs change."""
        changed = np.array(scorer._from_neighbours(first + tf.one_hot(node, 5)[:, None], sentences))
        return np.argwhere((changed != guesses).any(2)).tolist()

    assert [moved_by(node) for node in (1, 2, 3)] == [[[0, 2], [1, 0]], [[1, 1]], [[0, 4]]]


@pytest.mark.slow
def test_consistency_costs_something_only_where_dropout_makes_two_passes_differ(crossing):
    def loss(**changes):
        keras.utils.set_random_seed(0)
        scorer = new_scorer(PRESETS["default"].updated({**QUIET_BILSTM, **changes}), [as_example(crossing)])
        scorer.uses_xla = False
        return float(scorer.gradients(tensors(next(scorer.batches([as_example(crossing)], 0, 0))))[0])

    assert loss(consistency=5) == pytest.approx(loss(), rel=1e-5)
    assert loss(consistency=5, dropout=0.3) > loss(consistency=1, dropout=0.3) + 0.01


@pytest.mark.slow
def test_the_feedforward_scorer_has_the_loss_in_decoding_that_it_has_in_training(crossing):
    example = as_example(crossing, "attardi")
    whole = {"batch_size": len(example.actions), "batch_sentences": 1}
    scorer = new_scorer(PRESETS["yu2017-cnn-word"].updated({**SMALL_FEEDFORWARD, **NO_NOISE, **whole}), [example])
    decoded, _, actions = decoded_losses(scorer, example)
    loss, _ = scorer.gradients(tensors(next(scorer.batches([example], 0, 0))))
    assert float(loss) == pytest.approx(
        np.mean(tf.nn.sparse_softmax_cross_entropy_with_logits(actions, decoded)), abs=1e-5
    )


def partly_annotated(blank):
    """Toy sentences with an XPOS on nouns only, in which `blank` has then emptied cells."""
    generator = random.Random(0)
    sentences = [toy_sentence(generator) for _ in range(60)]
    whole = [Sentence([w._replace(xpos="N" if w.upos == "NOUN" else "_") for w in s]) for s in sentences]
    examples = [as_example(Sentence([blank(n, w) for w in s])) for n, s in enumerate(whole)]
    mark_gaps(examples)
    return [as_example(sentence) for sentence in whole], examples


@pytest.mark.parametrize(
    "blank",
    [
        lambda n, w: w,
        lambda n, w: w._replace(upos="_", xpos="_", feats="_", label="_") if n % 2 else w,
        lambda n, w: w._replace(upos="_", xpos="_", feats="_", label="_") if (n + w.id) % 3 == 0 else w,
        lambda n, w: w._replace(feats="_") if n % 3 else w,
        lambda n, w: w._replace(xpos="_") if (n + w.id) % 4 == 0 else w,
    ],
    ids=["nothing", "sentences", "words", "feats", "xpos"],
)
def test_empty_cells_add_no_tag_or_label(blank):
    whole, partial = (Vocabularies().with_annotation(examples) for examples in partly_annotated(blank))
    assert (set(partial.tags), partial.labels) == (set(whole.tags), whole.labels)
    assert ("DET", "_", "_") in partial.tags


@pytest.mark.slow
def test_empty_cells_have_no_gradient():
    whole, blank = partly_annotated(lambda n, w: w._replace(upos="_", xpos="_", feats="_", label="_") if n else w)
    assert set(blank[1].upos) == {UNKNOWN}
    scorer = new_scorer(PRESETS["default"].updated(SMALL_BILSTM), whole)
    step = tf.function(scorer.gradients, autograph=False)

    def sizes(examples):
        gradients = dict(
            zip(map(id, scorer.trainable_weights), step(tensors(next(scorer.batches(examples, 0, 0))))[1], strict=True)
        )
        weights = (scorer.labels.kernel, scorer.tag_embedding.embeddings, scorer.actions.kernel)
        return [np.abs(tf.convert_to_tensor(gradients[id(weight)])).max() for weight in weights]

    labels, tags, actions = sizes(blank[1:])
    assert max(labels, tags) < 1e-6 < actions


def test_which_labels_a_head_takes_once_is_learned():
    def sentence(*labels):
        return as_example(
            Sentence([Word(1, "v", head=0, label="root"), *(Word(2, "n", head=1, label=x) for x in labels)])
        )

    examples = [sentence("nsubj", "obl", "obl"), sentence("nsubj:pass", "aux", "aux:pass"), sentence("rare")]
    known = Vocabularies().with_annotation(examples[:2] * 40 + examples[2:])
    assert known.unique_labels == [["aux"], ["aux:pass"], ["nsubj", "nsubj:pass"]]


def test_no_head_gets_a_unique_label_twice_and_nothing_else_changes():
    labels, unique, generator = ["a", "b", "b:x", "c", "d"], [["a"], ["b", "b:x"], ["c"]], random.Random(0)
    for seed in range(20):
        heads = np.array([0, *(head and generator.randint(1, 4) for head in random_tree(generator, 14))], np.int32)
        scores = tf.nn.log_softmax(np.random.default_rng(seed).integers(4, size=(15, 5)).astype(np.float32)).numpy()
        chosen, group = (
            best_labels(tf.constant(scores), tf.constant(heads), labels, unique).numpy(),
            np.array([1, 2, 2, 3, 0]),
        )
        taken = Counter(
            (head, group[label]) for head, label in zip(heads, chosen, strict=True) if head and group[label]
        )
        assert set(taken.values()) == {1}
        for node in np.flatnonzero(chosen != scores.argmax(1)):
            wanted = scores[node].argmax()
            [rival] = np.flatnonzero((heads == heads[node]) & (group[chosen] == group[wanted]))
            assert scores[rival, chosen[rival]] >= scores[node, wanted]
