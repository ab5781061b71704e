"""What docs/layers.md promises of every public layer."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import command
from tfcharparse import layers
from tfcharparse.layers.vocabulary import fingerprints

pytestmark = pytest.mark.filterwarnings("error:.*mask")

# Padding at the end, in the middle, at the start, and throughout.
WORDS = np.array([["ein", "prächtiger", "", ""], ["zwei", "", "Ein", "Hund"], ["", "", "x", "ein"], [""] * 4], object)
MASK = WORDS != ""
ALPHABET = "abcdefghijklmnopqrstuvwxyzä"
IDS = layers.CharacterPadding(ALPHABET, 7)(tf.constant(WORDS)).numpy()
IDS[0, 3] = 0  # as `padded_batch` pads
VECTORS = (np.random.default_rng(0).normal(size=(4, 4, 5)) * MASK[..., None]).astype(np.float32)

# Each public layer's arguments, and what it reads.
CASES = {
    "UnicodeNormalization": (["NFC"], WORDS),
    "CharacterPadding": ([ALPHABET, 7], WORDS),
    "WordLookup": ([["ein", *fingerprints(["zwei"])], 4, True], WORDS),
    "PretrainedLookup": ([["ein", "zwei"], ["ein"], 4], WORDS),
    "CharCNN": ([40, 4, (2, 3), 5], IDS),
    "CharBiLSTM": ([40, 4, 5], IDS),
    "PeepholeCharBiLSTM": ([40, 4, 5], IDS),
    "SentenceBiLSTM": ([3], VECTORS),
    "HashDropout": ([0.01], VECTORS),
}


def functional(name):
    """The layer, and a model that gives it a batch of sentences of any length."""
    arguments, inputs = CASES[name]
    layer = getattr(layers, name)(*arguments)
    symbolic = keras.Input((None, *inputs.shape[2:]), dtype=tf.as_dtype(inputs.dtype).name)
    masked = keras.layers.Masking()(symbolic) if inputs is VECTORS else symbolic
    return layer, keras.Model(symbolic, layer(masked)), tf.constant(inputs)


def assert_same(found, expected):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, atol=1e-5)
    else:
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", layers.__all__)
def test_a_layer_keeps_the_axes_and_padding_changes_nothing(name):
    layer, model, inputs = functional(name)
    outputs = model(inputs)
    assert outputs.shape[:2] == WORDS.shape
    assert (model.output.shape, model.output.dtype) == ((None, None, *outputs.shape[2:]), outputs.dtype.name)
    np.testing.assert_array_equal(outputs._keras_mask, MASK)
    for row in range(3):
        alone = inputs[row][MASK[row]]
        assert_same(outputs[row][MASK[row]], layer(alone[None])[0])
    if name != "SentenceBiLSTM":
        assert_same(outputs[MASK], layer(inputs[MASK]))


@pytest.mark.slow
@pytest.mark.parametrize("name", layers.__all__)
def test_a_layer_learns_under_fit_and_survives_saving(name, tmp_path):
    keras.utils.set_random_seed(0)
    layer, model, inputs = functional(name)
    features = model.output
    if name == "UnicodeNormalization":
        features = layers.WordLookup(["prächtiger"], 4)(features)
    elif name == "CharacterPadding":
        features = layers.CharCNN(40, 4, (2,), 4)(features)
    # Pooling takes the mask as an argument, so the saved model has to hold the ops that make it.
    whole = keras.Model(model.input, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling1D()(features)))
    inputs, before = inputs[:3], [weight.numpy() for weight in layer.trainable_weights]
    # Keras chooses XLA on a GPU if every layer says that it can be compiled.
    whole.compile(keras.optimizers.SGD(0.01), "mse", jit_compile=layer.supports_jit)
    assert whole.jit_compile == (inputs.dtype != tf.string)
    losses = whole.fit(inputs, tf.ones([3, 1]), epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert all((weight.numpy() != old).any() for weight, old in zip(layer.trainable_weights, before, strict=True))
    whole.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    # Calling a model does not use XLA, so this also compares the two ways to compute a layer.
    assert_same(loaded.predict(inputs, verbose=0), whole(inputs))


@pytest.mark.slow
def test_a_flat_list_of_words_has_the_same_gradients_with_and_without_xla():
    layer, _, inputs = functional("CharCNN")

    def gradients(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(layer(ids)))
        return [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, layer.trainable_weights)]

    compiled = tf.function(gradients, jit_compile=True, autograph=False)
    for pair in zip(compiled(inputs[MASK]), gradients(inputs[MASK]), strict=True):
        assert_same(*pair)


@pytest.mark.slow
def test_a_fresh_program_loads_a_model_once_it_has_imported_the_layers(tmp_path):
    functional("CharacterPadding")[1].save(tmp_path / "model.keras")
    program = "import tfcharparse.layers, keras; print(keras.saving.load_model('model.keras').output.shape)"
    done = command("python", "-c", program, cwd=tmp_path)
    assert done.stdout == "(None, None, 7)\n", done.stderr
