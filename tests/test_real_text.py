"""Text as people write it: typography, case, layout, numbers and abbreviations."""

import random
import unicodedata

import pytest
import tensorflow as tf

from tests.helpers import as_example, cli, text_of, toy_sentence, trees
from tfcharparse import InputError, Sentence, evaluate, read_conll
from tfcharparse.contract import NEWLINES
from tfcharparse.data.variants import recased, variants, without_accents
from tfcharparse.layers.folding import fold_words, lower
from tfcharparse.text.atoms import Atoms
from tfcharparse.text.conventions import deliberate_breaks
from tfcharparse.text.spelling import Spelling, as_strings, has_dotless_i
from tfcharparse.training.usage import Usage
from tfcharparse.treebank.trees import tree_fault

LONG = "The council agreed on a new rate after a long talk with"


def texts(sentences):
    return [sentence.text for sentence in sentences]


def forms(sentences):
    return [token.form for sentence in sentences for token in sentence.tokens()]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("l’ ʼa ´ ‚", "l' 'a ' '"),
        ("“ ” „ « » ＂", '" " " " " "'),
        ("1987\u2011ben – — −", "1987-ben - - -"),
        ("… ﬁn Ａ１，", "... fin A1,"),
        ("kor\u00admány \u200ea\u200b\u2060 a\u200cb 10\u202f000", "kormány a ab 10\u00a0000"),
        ("می\u200cخواهم क्\u200dष \u200b m² ½ ㅋ", None),
    ],
)
def test_folding(written, plain):
    assert " ".join(as_strings(fold_words(tf.constant(written.split(" "))))) == (plain or written)


def test_the_two_is_lower_as_the_treebank_has_them():
    words = ["IŞIK", "İNSAN", "Î", "ΟΔΟΣ"]
    for form in ("NFC", "NFD"):
        given = tf.constant([unicodedata.normalize(form, word) for word in words])
        found = ([unicodedata.normalize("NFC", w) for w in as_strings(lower(given, flag))] for flag in (True, False))
        assert list(found) == [["ışık", "insan", "î", "οδος"], ["işik", "insan", "î", "οδος"]]
    assert has_dotless_i(["ışık", "insan"])
    assert not has_dotless_i(["Yılmaz", *["visit"] * 20])
    assert [recased("Işık için", case, True) for case in ("capitals", "lower")] == ["IŞIK İÇİN", "ışık için"]
    assert without_accents("Łódź ışık Øre ά हिंदी 한") == "Lodz isik Ore α हिंदी 한"


def test_variants_are_trees_with_the_same_annotation():
    generator = random.Random(0)
    examples = [as_example(toy_sentence(generator)) for _ in range(20)]
    made = variants(examples, 300, False, "swap_lazy", 0)
    arcs = {(without_accents(w), t, x) for e in examples for w, t, x in zip(e.words, e.tags, e.labels, strict=True)}
    found = {
        (without_accents(w.lower()), t, x) for e in made for w, t, x in zip(e.words, e.tags, e.labels, strict=True)
    }
    assert found - arcs == {("-", ("PUNCT", "_", "_"), "punct")}
    assert all(tree_fault(e.heads) is None and len(e.actions) >= 2 * len(e) for e in made)
    assert all(e.labels[e.heads[0] - 1] == "root" for e in made if e.words[0] == "-")
    assert any(e.words[-1] != "." for e in made)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda word: word[:1] + "\u00ad" + word[1:] if len(word) > 1 else word,
        lambda word: f"\u200e{word}\u200b",
        lambda word: "".join(chr(ord(c) + 0xFEE0) if c.isascii() else c for c in word),
    ],
    ids=["soft hyphens", "invisible marks", "full width"],
)
def test_typography_changes_nothing_but_the_forms(text_parser, gold, rewrite):
    clean = text_parser.parse_text(text_of(gold))
    text = "".join(rewrite(token.form) + " " * token.space_after for s in gold for token in s.tokens())
    parsed = text_parser.parse_text(text)
    assert trees(parsed) == trees(clean)
    assert [w.lemma for s in parsed for w in s[:-1]] == [w.lemma for s in clean for w in s[:-1]]
    assert " ".join(texts(parsed)) == text.strip()
    assert trees(text_parser.parse([[rewrite(form) for form in s.forms] for s in clean])) == trees(clean)


@pytest.mark.parametrize("rewrite", [str.upper, without_accents])
def test_capitals_and_missing_accents_cost_little(text_parser, gold, rewrite):
    written = [Sentence([word._replace(form=rewrite(word.form)) for word in sentence]) for sentence in gold]
    scores = evaluate(written, text_parser.parse([sentence.forms for sentence in written])).as_dict()
    assert scores["las"] > 90
    assert scores["lemmas"] > 90 or rewrite is without_accents


def test_a_dialogue_dash_is_punctuation(text_parser):
    for dash in "-–—":
        first = text_parser.parse_text(f"{dash} ebát fudik.")[0][0]
        assert (first.form, first.lemma, first.upos, first.head, first.label) == (dash, dash, "PUNCT", 3, "punct")


def test_a_head_gets_one_subject(text_parser):
    assert text_parser.parse([["ebok", "bezok", "fudik", "mirok", "."]])[0].labels.count("nsubj") == 1


def test_numbers_stay_whole_and_pauses_split_words(text_parser):
    numbers = ["2,500,000", "1.250,50", "1’000", "10\u202f000\u00a0000"]
    assert set(numbers) <= set(forms(text_parser.parse_text(" ebok ".join(numbers) + ".")))
    assert forms(text_parser.parse_text("ebok—fudik...ebát…fudik")) == "ebok — fudik ... ebát … fudik".split()


def test_an_address_is_its_own_lemma(text_parser):
    addresses = ["https://Example.com/hirek-ben", "Anna.Kissok@example.org", "@Valakiát", "#Ebok", "index.hu"]
    assert [word.lemma for word in text_parser.parse([addresses])[0]] == addresses


@pytest.mark.parametrize(
    ("text", "breaks"),
    [
        (f"Water costs more\n{LONG} them.", [True]),
        ("Buy milk\r\nCall Bob\r\n2 eggs", [True, True]),
        (f"{LONG}\nLondon officials, who had asked for it.", [False]),
        (f"{LONG}\nLondon. {LONG[:45]}\nParis\nNext item", [False, False, True]),
        (f"{LONG}\nThe talks took long.", [True]),
        ("a short line\nthat goes on,\nBob said.", [False, False]),
        (f"{LONG} {LONG} {LONG}\nLondon", [True]),
    ],
)
def test_a_line_break_ends_a_headline_but_not_a_wrapped_line(text, breaks):
    atoms = Atoms.from_texts(tf.constant([text]), True)
    plain = atoms.text(atoms.starts, atoms.ends)
    found = deliberate_breaks(atoms, plain, tf.strings.regex_full_match(plain, "[a-z].*"), plain == "The")
    assert found[atoms.line_breaks == 1].numpy().tolist() == breaks


def test_newlines_forces_either_reading(text_parser):
    text = "az ebok\n- ebát fudik. ebok\nfudik."
    found = {reading: texts(text_parser.parse_text(text, newlines=reading)) for reading in NEWLINES}
    assert found["auto"] == texts(text_parser.parse_text(text)) == ["az ebok", "- ebát fudik.", "ebok fudik."]
    assert found["sentence"] == ["az ebok", "- ebát fudik.", "ebok", "fudik."]
    assert found["space"] == texts(text_parser.parse_text(text.replace("\n", " "))) != found["auto"]


def test_the_users_own_abbreviations(text_parser, bilstm_model, tmp_path):
    text = "ebok fudik. ebát z.B. ebok Fudik. az ebok mirik."
    parsed = text_parser.parse_text(text, abbreviations=["fudik", "z.b."])
    assert texts(parsed) == [text]
    assert forms(parsed) == ["ebok", "fudik.", "ebát", "z.B.", "ebok", "Fudik.", "az", "ebok", "mirik", "."]
    assert len(text_parser.parse_text(text)) > 2
    (tmp_path / "text").write_text(text + "\nebok")
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbffudik. \r\n\r\nz.B.")
    options = ["--input", "text", "--abbreviations", tmp_path / "list", "--newlines", "sentence"]
    assert cli("parse", bilstm_model, tmp_path / "text", *options, "-o", tmp_path / "out") == 0
    assert texts(read_conll(tmp_path / "out")) == [text, "ebok"]
    for bad in ({"newlines": "never"}, {"abbreviations": ["et al."]}, {"newlines": "space", "by_line": True}):
        with pytest.raises(InputError):
            text_parser.parse_text(text, **bad)


def test_abbreviations_are_learned_from_text(text_parser):
    """The toy model's unlabelled text has "kb." and ordinals, and its treebank has neither."""
    assert forms(parsed := text_parser.parse_text("kb. ebok fudik 3. ebát.")) == "kb. ebok fudik 3. ebát .".split()
    assert len(parsed) == 1


def test_a_word_that_ends_sentences_is_no_abbreviation():
    lines = ["Ali eve geldi. Sonra dr. Kaya ile IV. Murat geldi.", "O sonra 2. kata, vb. yere 1990. Sonra geldi."] * 5
    lines += ["그는 왔다. 나는 갔다. 그는 왔다. 끝", "Sonra Prof.", "Kaya geldi."] * 5
    assert Usage.of(lines, Spelling(True, True)).abbreviations() == ["0.", "<roman>", "dr.", "prof.", "vb."]
