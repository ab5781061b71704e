"""The batched stack-LSTM parser against the paper's algorithm, written out for one sentence at a time."""

import random

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import SMALL_STACK_LSTM, new_scorer, random_tree
from tfcharparse.data.example import Example
from tfcharparse.models.presets import PRESETS
from tfcharparse.transitions.nodes import Nodes
from tfcharparse.transitions.oracles import oracle_actions


class NaiveStack:
    def __init__(self, lstm, *items):
        self.lstm, self.items = lstm, []
        self.states = [[(tf.zeros([1, lstm.units]),) * 2] * lstm.depth]
        for item in items:
            self.push(item)

    def push(self, item):
        lstm, x, pushed = self.lstm, item, []
        for (c, h), w, u, p, b in zip(
            self.states[-1], lstm.kernels, lstm.recurrent_kernels, lstm.peepholes, lstm.biases, strict=True
        ):
            i = tf.sigmoid(x @ w[:, 0] + h @ u[:, 0] + c @ p[:, 0] + b[0])
            c = (1 - i) * c + i * tf.tanh(x @ w[:, 1] + h @ u[:, 1] + b[1])
            x = tf.sigmoid(x @ w[:, 2] + h @ u[:, 2] + c @ p[:, 1] + b[2]) * tf.tanh(c)
            pushed.append((c, x))
        self.items.append(item)
        self.states.append(pushed)

    def pop(self):
        self.states.pop()
        return self.items.pop()

    def top(self):
        return self.states[-1][-1][1]


def naive_logits(model, example):
    padding, characters = model.words.chains["char_peephole"]
    tokens = []
    for word, tag in zip(example.words, example.upos, strict=True):
        ids = [padding.vocabulary.index(symbol) for symbol in ("<SOW>", *word, "<EOW>")]
        rows = [characters.embeddings[index : index + 1] for index in ids]
        ends = [NaiveStack(characters.lstms[0], *rows).top(), NaiveStack(characters.lstms[1], *rows[::-1]).top()]
        tokens.append(model.token(tf.concat([*ends, model.tag_lookup(tf.constant([tag]))], 1)))
    stack_guard, buffer_guard, root = tf.split(model.symbols, 3)
    stack, buffer = NaiveStack(model.stack, stack_guard), NaiveStack(model.buffer, buffer_guard, root, *tokens[::-1])
    past = NaiveStack(model.past, model.action_embeddings[:1])
    for name in example.actions:
        yield model.actions(model.state(tf.concat([stack.top(), buffer.top(), past.top()], 1)))
        action = model.machine.system.action_ids[name]
        past.push(model.action_embeddings[action + 1 : action + 2])
        if name == "SHIFT":
            stack.push(buffer.pop())
            continue
        s0, s1 = stack.pop(), stack.pop()
        if name == "SWAP":
            buffer.push(s1)
            stack.push(s0)
        elif stack.items:
            ends = [s0, s1] if name.startswith("LEFT") else [s1, s0]
            relation = model.relation_embeddings[action : action + 1]
            stack.push(tf.tanh(model.composition(tf.concat([*ends, relation], 1))))


@pytest.fixture(scope="module")
def examples():
    generator, examples = random.Random(3), []
    for length in (8, 1, 6):
        heads = random_tree(generator, length)
        words = ["".join(generator.choices("abc", k=generator.randint(1, 3))) for _ in heads]
        labels = [generator.choice("xy") if head else "root" for head in heads]
        tags, blank = generator.choices("NV", k=length), ["_"] * length
        examples.append(Example(words, tags, blank, blank, heads, labels, oracle_actions("swap_eager", heads, labels)))
    assert sum(example.actions.count("SWAP") for example in examples) > 3
    return examples


def new_model(preset, examples):
    return new_scorer(PRESETS[preset].updated({**SMALL_STACK_LSTM, "batch_sentences": len(examples)}), examples)


@pytest.mark.slow
def test_training_and_decoding_equal_the_naive_parser_in_values_and_gradients(examples):
    model = new_model("ballesteros2015-chars-pos", examples)
    derivations = model.configurations(examples)
    legal, actions = (np.concatenate([getattr(d, name) for d in derivations]) for name in ("legal", "actions"))
    with tf.GradientTape() as tape:
        logits = tf.concat([row for example in examples for row in naive_logits(model, example)], 0)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(actions, tf.where(legal, logits, -1e9))
    batch = {name: tf.constant(array) for name, array in next(model.batches(examples, 0, 0)).items()}
    loss, gradients = tf.function(model.gradients, autograph=False)(batch)
    assert float(loss) == pytest.approx(np.mean(losses), abs=1e-5)
    for found, expected in zip(gradients, tape.gradient(losses, model.trainable_weights), strict=True):
        assert np.abs(tf.convert_to_tensor(expected)).max() > 1e-4
        np.testing.assert_allclose(tf.convert_to_tensor(found), tf.convert_to_tensor(expected), atol=1e-4)

    @tf.function(autograph=False)
    def follow_the_oracle():
        nodes = Nodes.from_lengths(tf.constant([len(example) for example in examples]))
        words, tags = ([item for e in examples for item in getattr(e, column)] for column in ("words", "upos"))
        encoded = model.encode(nodes, {"words": tf.constant(words), "tags": tf.constant(tags)}, {})
        offsets = np.cumsum([0, *(len(example.actions) for example in examples)], dtype=np.int32)

        def policy(view):
            rows = tf.gather(offsets, tf.gather(nodes.sentence, view.nodes[:, 0])) + view.step
            chosen = tf.gather(actions, rows)
            return chosen, (model.score(encoded, view), rows[:, None]), model.remember(encoded, view, chosen)

        specs = [(tf.float32, logits.shape[1]), (tf.int32, 1)]
        return model.machine.run(nodes, policy, specs, model.memory(encoded)).notes

    decoded, rows = follow_the_oracle()
    np.testing.assert_allclose(decoded, logits.numpy()[rows[:, 0]], atol=1e-5)


def test_a_fifth_of_the_singletons_are_hidden():
    blank, actions = ["_"] * 3, oracle_actions("swap_eager", [0, 1, 1], ["root", "x", "x"])
    example = Example(["once", "twice", "twice"], blank, blank, blank, [0, 1, 1], ["root", "x", "x"], actions)
    batches = new_model("ballesteros2015-words", [example]).batches([example], 0, 0)
    seen = [tuple(next(batches)["words"]) for _ in range(1000)]
    assert set(seen) == {("once", "twice"), ("", "twice")}
    assert seen.count(("", "twice")) == pytest.approx(200, abs=40)


def test_each_input_of_a_layer_is_drawn_by_its_own_shape(examples):
    model = new_scorer(PRESETS["ballesteros2015-words-pos"], examples)
    token, composition, state = (layer.kernel.numpy() for layer in (model.token, model.composition, model.state))
    for block in (token[:32], token[32:], composition[:100], composition[200:], state[100:200]):
        assert np.abs(block).max() == pytest.approx((6 / sum(block.shape)) ** 0.5, rel=0.01)
