import random
import unicodedata

import pytest
import tensorflow as tf

import tfcharparse
from tests.helpers import assert_tree, assert_valid, cli, random_word, text_of, trees
from tfcharparse import InputError, evaluate, read_conll, write_conll
from tfcharparse.data.example import Example
from tfcharparse.inference import documents
from tfcharparse.inference.parser import Parser
from tfcharparse.inference.runtime import SavedModel
from tfcharparse.text.spelling import Spelling
from tfcharparse.text.tokenizer import Reading
from tfcharparse.training.running_text import GoldToken, tokens_of
from tfcharparse.training.tokenizer import train_tokenizer
from tfcharparse.training.usage import Usage


def tokens(sentences):
    return [[token.form for token in sentence.tokens()] for sentence in sentences]


def assert_exact(text, sentences):
    """The tokens are the text but for its white space, and the offsets find them."""
    for sentence in sentences:
        spans = dict.fromkeys((word.start, word.end) for word in sentence)
        assert [text[start:end] for start, end in spans] == tokens([sentence])[0]
        for (_, end), token in zip(spans, sentence.tokens(), strict=True):
            assert token.space_after == (not text[end : end + 1].replace("\ufeff", "").strip())
    assert "".join(form for row in tokens(sentences) for form in row) == "".join(text.replace("\ufeff", "").split())


def test_text_becomes_valid_conllu_with_lemmas_and_multiword_tokens(text_parser, gold, tmp_path):
    parsed = text_parser.parse_text(text := text_of(gold))
    scores = evaluate(gold, parsed).as_dict()
    assert min(scores["las"], scores["lemmas"]) > 90
    assert [s.tokens() for s in parsed] == [s.tokens() for s in gold]
    assert any(token.size == 2 for sentence in parsed for token in sentence.tokens())
    assert [(s.sent_id, s.text) for s in parsed] == [(str(i), text_of([s]).strip()) for i, s in enumerate(gold, 1)]
    from_words = text_parser.parse([sentence.forms for sentence in gold])
    assert trees(parsed) == trees(from_words)
    for word, same in zip(parsed[0], from_words[0], strict=True):
        assert (word.lemma, word.confidence) == (same.lemma, pytest.approx(same.confidence, abs=1e-3))
    assert_exact(text, parsed)
    assert_valid(parsed, tmp_path / "out")


def test_blank_lines_end_sentences_and_line_breaks_do_not(text_parser):
    text = "az ebok\nfudik\n \n\nebát\r\nfudik.\tebok fudik."
    parsed = text_parser.parse_text(text)
    assert [s.text for s in parsed] == ["az ebok fudik", "ebát fudik.", "ebok fudik."]
    assert [(0, "# newpar") in s.other_lines for s in parsed] == [True, True, False]
    parsed = text_parser.parse_text(text, by_line=True)
    assert [s.text for s in parsed] == ["az ebok", "fudik", "ebát", "fudik. ebok fudik."]
    assert [(0, "# newpar") in s.other_lines for s in parsed] == [True, False, True, False]


@pytest.mark.parametrize(
    "whole",
    [
        "https://példa.hu/a_(b)?c=1&d=2,3#e",
        "www.example.com",
        "hirek.példa.hu",
        "bbc.co.uk",
        "example.org/a?b=1",
        "@ville_actu",
        "#választás2026",
        "first.last+tag@mail.example.org",
        "👩🏽‍👩‍👧",
        "🇭🇺",
        "1️⃣",
        "❤️",
    ],
)
def test_addresses_and_emoji_stay_whole(text_parser, whole):
    found = [form for row in tokens(text_parser.parse_text(f"ebok ({whole}), 🇫🇷{whole}.")) for form in row]
    assert found.count(whole) == 2


def test_any_text_gives_trees_of_exact_pieces_whatever_else_is_in_the_batch(text_parser, tmp_path):
    generator = random.Random(0)
    glue = ["", " ", " ", ". ", "\n", "\n\n", "\r", "\u2028", "\ufeff", "@a.b", "#"]
    texts = ["".join(random_word(generator) + generator.choice(glue) for _ in range(i % 20)) for i in range(100)]
    together = list(text_parser.parse_texts(texts))
    for text, sentences in zip(texts, together, strict=True):
        assert_exact(text, sentences)
        alone = text_parser.parse_text(text)
        assert (tokens(alone), trees(alone)) == (tokens(sentences), trees(sentences))
        for sentence in sentences:
            assert_tree(sentence)
    composed = text_parser.parse_text(unicodedata.normalize("NFC", " ".join(texts)))
    decomposed = text_parser.parse_text(unicodedata.normalize("NFD", " ".join(texts)))
    assert trees(composed) == trees(decomposed)
    assert [w.lemma for s in composed for w in s] == [w.lemma for s in decomposed for w in s]
    assert_valid(composed, tmp_path / "out")


def test_unpunctuated_text_is_cut_and_not_refused(text_parser):
    assert [len(s) for s in text_parser.parse_text("az ebok " * 1100)] == [1000, 1000, 200]
    assert [len(s) for s in text_parser.parse_text("a " * 11_000, by_line=True)] == [5000, 5000, 1000]
    assert_exact(text := "x" * 120_000 + " az", text_parser.parse_text(text))


@pytest.mark.parametrize("by_line", [False, True])
def test_a_document_in_pieces_equals_the_whole(text_parser, gold, monkeypatch, by_line):
    lines = [text_of([sentence]).strip() for sentence in gold]
    text = "\r\n".join([*lines[:40], " ", *lines[40:43], "\r\n" * 400, *lines[43:]])
    whole = text_parser.parse_text(text, by_line=by_line)
    monkeypatch.setattr(documents, "PIECE", 301)
    monkeypatch.setattr(documents, "PROBE", 200)
    streamed = list(text_parser.stream_text((text[i : i + 7] for i in range(0, len(text), 7)), by_line=by_line))
    assert [s.other_lines for s in streamed] == [s.other_lines for s in whole]
    assert trees(streamed) == trees(whole)
    assert_exact(text, streamed)


@pytest.mark.parametrize("by_line", [False, True])
def test_workers_share_a_short_text_without_changing_its_result(text_parser, gold, monkeypatch, by_line):
    random_gap = random.Random(0).choice
    text = "".join(text_of([s]).strip() + random_gap([" ", "\n", "\r\n\r\n", "\n \n\n"]) for s in gold)
    rows, predict = [], SavedModel.predict
    alone, shared = (Parser(text_parser._backend, workers) for workers in (1, 3))
    monkeypatch.setattr("tfcharparse.inference.texts.SHARED_CHARACTERS", 100)
    monkeypatch.setattr(SavedModel, "predict", lambda *call: rows.append(call[1]["text"]) or predict(*call))
    expected, found = (list(parser.parse_texts([text, "", "az eb"], by_line=by_line)) for parser in (alone, shared))
    assert len(rows) == 1 + 3
    for whole, divided in zip(expected, found, strict=True):
        assert [s.to_conllu() for s in divided] == [s.to_conllu() for s in whole]
    assert_exact(text, found[0])


def test_the_signature_gives_a_bad_document_a_status(bilstm_model):
    saved = SavedModel(bilstm_model)
    outputs = saved.predict({"text": [b"ebok \xff", b"", b"ebok fudik.", b"a " * 500_001, b" \n"]}, "parse_text")
    assert [s.decode() for s in outputs["status"]] == [
        "the text is not valid UTF-8",
        "",
        "",
        "the row has over 1,000,000 bytes",
        "",
    ]
    assert [conllu.count(b"\n") for conllu in outputs["conllu"]] == [0, 0, 7, 0, 0]
    assert outputs["conllu"][2].startswith(b"# newpar\n# sent_id = 1\n# text = ebok fudik.\n1\tebok\teb\tNOUN")
    for rows in ([], [b""]):
        assert saved.predict({"text": rows}, "parse_text")["conllu"].tolist() == rows


def test_the_command_line_reads_text_as_it_is_saved(bilstm_model, text_parser, gold, tmp_path):
    text = text_of(gold[:9]) + "\n\n" + text_of(gold[9:]).replace(" az", "\naz")
    write_conll(text_parser.parse_text(text), tmp_path / "expected")
    (tmp_path / "text").write_bytes(("\ufeff\n" + text + "\n\n\n").replace("\n", " \r\n").encode())
    assert cli("parse", bilstm_model, "--input", "text", tmp_path / "text", "-o", tmp_path / "found") == 0
    assert (tmp_path / "found").read_bytes() == (tmp_path / "expected").read_bytes()
    (tmp_path / "text").write_text(" " * 1_500_000 + text.replace("\n", " "), encoding="utf-8")
    assert cli("parse", bilstm_model, tmp_path / "text", "--input", "text", "-o", tmp_path / "found") == 0
    assert trees(read_conll(tmp_path / "found")) == trees(read_conll(tmp_path / "expected"))


def test_what_is_no_text_is_refused(text_parser, feedforward_model):
    for bad, message in ((["a"], "expected a string"), (b"a", "expected a string"), ("a\ud800", "lone surrogate")):
        with pytest.raises(InputError, match=message):
            text_parser.parse_text(bad)
    with pytest.raises(InputError, match="expected a list of documents"):
        list(text_parser.parse_texts("a string"))
    with pytest.raises(InputError, match="no tokenizer"):
        tfcharparse.load(feedforward_model).parse_text("a")


@pytest.mark.slow
def test_a_treebank_that_records_no_spaces_teaches_spaced_and_unspaced_scripts():
    generator = random.Random(0)

    def sentence():
        words = (
            ["我们", "喜欢", "猫", "图书馆"] if generator.random() < 0.5 else ["etxe", "da", "20 000", "Dr.", "ur-a"]
        )
        words = [*generator.sample(words, 3), ",", "(", generator.choice(words), ")", "."]
        return [GoldToken(word, (word,), True) for word in words]

    tokenizer = train_tokenizer([sentence() for _ in range(400)], Usage.of([], Spelling(folding=True)), None, False, 0)
    texts = tf.constant(["图书馆喜欢我们，（猫）。猫我们", "ur-a Dr. 20 000, (da). etxe da"])
    found = tokenizer(texts, Reading(tf.constant(["auto"] * 2), tf.constant([""] * 2)))
    forms = [form.decode() + "|" * int(end) for form, end in zip(found.forms.numpy(), found.ends_sentence, strict=True)]
    assert "/".join(forms) == "图书馆/喜欢/我们/，/（/猫/）/。|/猫/我们|/ur-a/Dr./20 000/,/(/da/)/.|/etxe/da|"


def test_tokens_that_split_a_word_become_a_multiword_token():
    words = ["do", "n't", "5", "km"]
    example = Example(words, ["X"] * 4, *[[]] * 5, tokens=words, token_sizes=[1] * 4, spaces=[False, True, False, True])
    assert [token.words for token in tokens_of(example)] == [("do", "n't"), ("5",), ("km",)]
