"""The graph works through a large request in parts, and gives the rows past its limits a status."""

import re

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import text_of
from tfcharparse.contract import WINDOW_CHARACTERS
from tfcharparse.graph import text_signature
from tfcharparse.graph.batches import in_batches
from tfcharparse.graph.decode import Parse
from tfcharparse.graph.frozen import Frozen
from tfcharparse.graph.signature import REQUEST_FULL, parse_lines
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.models.words import ContextEncoder
from tfcharparse.storage.folder import load_model
from tfcharparse.text.tokenizer import Reading

FULL = REQUEST_FULL.encode()


@pytest.fixture(scope="module")
def saved(bilstm_model):
    return SavedModel(bilstm_model)


def echo(inputs, lengths):
    """A decoder whose labels are the words, and whose heads are the number of words that it was given at once."""
    count = tf.size(inputs["words"])
    columns = {"labels": (tf.concat([[""], inputs["words"]], 0), tf.range(count) + 1)}
    return Parse(tf.fill([count], count), columns, tf.zeros([count]), tf.zeros([count, 1]))


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def parse_by_echo(rows):
    return parse_lines(in_batches(echo), {"words": rows})


def conllu_of(saved, text, signature="parse_text"):
    outputs = saved.predict({"text": [b"az ebok.", text.encode(), b"", b"az ebok."]}, signature)
    assert not any(outputs["status"])
    assert outputs["conllu"][0] == outputs["conllu"][3]
    conllu = outputs["conllu"][1].decode()
    assert len(outputs["confidence"][1].split(b" ")) == len(re.findall(r"^\d+\t", conllu, re.M))
    return conllu


def test_the_decoder_gets_few_words_at_a_time_and_each_row_gets_its_own():
    lengths = [*range(200), 3000, 7]
    rows = [[f"{row}.{word}".encode() for word in range(length)] for row, length in enumerate(lengths)]
    outputs = parse_by_echo([b" ".join(row) for row in rows])
    assert [list(filter(None, row)) for row in outputs["labels"].numpy()] == rows
    at_once = outputs["heads"].numpy()[:, 0]
    assert at_once[200] == 3000
    assert 2000 < np.delete(at_once, 200).max() <= 2500


def test_huge_words_are_decoded_apart():
    assert parse_by_echo([b"a" * 300_000] * 3)["heads"].numpy().tolist() == [[1]] * 3


@pytest.mark.parametrize(
    ("rows", "refused"),
    [
        ([b"a"] * 10_002, [10_000, 10_001]),
        ([b"a" * 900_000] * 5, [4]),
        ([b"a " * 10_000] * 17, [16]),
        ([b"a", b"a " * 5001, b"a " * 5000, *[b""] * 197], [1]),
    ],
    ids=["rows", "bytes", "words", "padding"],
)
def test_rows_past_the_limits_of_a_request_get_a_status(rows, refused):
    outputs = parse_by_echo(rows)
    assert outputs["status"].numpy().tolist() == [FULL * (row in refused) for row in range(len(rows))]
    lengths = [0 if number in refused else len(row.split()) for number, row in enumerate(rows)]
    assert outputs["lengths"].numpy().tolist() == lengths
    assert outputs["heads"].shape == (len(rows), max(lengths))


def test_the_export_has_the_limits(saved):
    assert saved.predict({"words": [b"a", *[b""] * 10_000]})["status"][-2:].tolist() == [b"", FULL]
    assert saved.predict({"text": [b"a", *[b""] * 10_000]}, "parse_text")["status"][-2:].tolist() == [b"", FULL]


@pytest.mark.parametrize("signature", ["parse_text", "parse_text_lines"])
def test_a_row_of_several_windows_gives_what_its_parts_do(saved, gold, signature):
    # Wide gaps make the text long and leave it cheap to parse.
    lines = [text_of([sentence]).strip() + " " * 300 + "\n" for sentence in gold]
    paragraph = "".join(lines) + "\n"
    count = 2 * WINDOW_CHARACTERS // len(paragraph) + 1
    whole, one = conllu_of(saved, paragraph * count, signature), conllu_of(saved, paragraph, signature)
    numbers = re.findall(r"# sent_id = (\d+)", whole)
    assert numbers == [str(number) for number in range(1, len(numbers) + 1)]
    assert re.sub(r"# sent_id.*", "", whole) == re.sub(r"# sent_id.*", "", one) * count


def test_a_window_may_hold_only_space_or_part_of_one_token(saved):
    gap = " " * (2 * WINDOW_CHARACTERS - 2)
    assert conllu_of(saved, gap + "ebok fudik.\n\n" + gap + "az") == conllu_of(saved, "ebok fudik.\n\naz")
    conllu = conllu_of(saved, "ő" * (WINDOW_CHARACTERS + 5))
    cells = [line.split("\t") for line in conllu.splitlines() if "\t" in line]
    assert [(len(row[1]), row[9]) for row in cells] == [(WINDOW_CHARACTERS, "SpaceAfter=No"), (5, "_")]
    assert conllu.count("# newpar") == 1


def test_a_full_reply_holds_no_part_of_a_row(bilstm_model, monkeypatch):
    monkeypatch.setattr(text_signature, "MAX_REPLY_BYTES", 200)
    pipeline, reading = load_model(bilstm_model), Reading(tf.constant(["auto"] * 3), tf.constant([""] * 3))
    segment = Frozen(pipeline, ContextEncoder(pipeline.scorer.settings)).segment
    run = tf.function(lambda texts: text_signature.parse_text(segment, echo, texts, reading), autograph=False)
    outputs = run(tf.constant(["az", ("az ebok fudik." + " " * 1000) * 150, "az"]))
    assert outputs["status"].numpy().tolist() == [b"", FULL, FULL]
    for name in ("conllu", "confidence"):
        assert [bool(row) for row in outputs[name].numpy()] == [True, False, False]
