"""Walking trees, and turning them into strings and records."""

import gzip
import io
import random
import tempfile

import pytest

from tests.helpers import SAMPLE, random_tree, tree_sentence
from tfcharparse import InputError, Sentence, Sentences, Word, from_conllu, read_conll, read_tokens, write_conll

CLEAN = SAMPLE.read_text(encoding="utf-8")
PLUS = """# global.columns = ID FORM HEAD DEPREL PARSEME:MWE MISC
1-2\tdu\t_\t_\t*\tSpaceAfter=No
1\tde\t2\tcase\t1:VID\t_
2\tle\t0\troot\t1\t_

1\tx\t0\troot\t*\tA=b

"""


def test_walking_a_tree():
    sentence = from_conllu(CLEAN)[0]
    il, parle, de, le, marche, stop = sentence
    assert (sentence.root, sentence.head_of(de), sentence.head_of(parle)) == (parle, marche, None)
    assert (sentence.children(parle), sentence.children(il)) == ([il, marche, stop], [])
    assert sentence.subtree(marche) == [de, le, marche]
    assert [sentence.phrase(word) for word in (parle, marche, de)] == ["Il parle du marché.", "du marché", "de"]


def test_subtrees_by_their_definition():
    generator = random.Random(0)
    for _ in range(100):
        sentence = tree_sentence(random_tree(generator, generator.randint(1, 9)))
        above = {word: {word} for word in sentence}
        for word in [*sentence] * len(sentence):
            above[word] |= above.get(sentence.head_of(word), set())
        for word in sentence:
            assert sentence.subtree(word) == [other for other in sentence if word in above[other]]


def test_deep_cyclic_and_unparsed_sentences_can_be_walked():
    deep, cycle, bare = tree_sentence(range(5000)), tree_sentence([2, 1, 9]), Sentence([Word(1, "a")])
    assert deep.subtree(deep.root) == deep.words
    assert (cycle.phrase(cycle[0]), cycle.root, cycle.head_of(cycle[2])) == ("w1 w2", None, None)
    assert (bare.root, bare.head_of(bare[0]), bare.phrase(bare[0])) == (None, None, "a")


def test_a_phrase_has_a_space_at_a_gap_and_where_one_is_only_wrong():
    sentence = tree_sentence([3, 0, 2, 3, 3])
    marks = ["SpaceAfter=No", "SpaceAfter=No", "CorrectSpaceAfter=No", "A=b|SpaceAfter=No", "_"]
    sentence.words = [word._replace(misc=misc) for word, misc in zip(sentence, marks, strict=True)]
    assert sentence.phrase(sentence[2]) == "w1 w3 w4w5"
    assert from_conllu(PLUS.replace("SpaceAfter", "CorrectSpaceAfter"))[0].tokens()[0].space_after


@pytest.mark.parametrize(
    ("feats", "features"),
    [
        ("_", {}),
        ("Case=Acc,Dat|Number[psor]=Plur", {"Case": "Acc,Dat", "Number[psor]": "Plur"}),
        ("Mood=Abil|Mood=Cond", {"Mood": "Abil,Cond"}),
        ("nom|sg", {"nom": "", "sg": ""}),
    ],
)
def test_features(feats, features):
    assert Word(1, "a", feats=feats).features == features


def test_strings_and_open_files():
    parsed = from_conllu("\ufeff" + CLEAN.replace("\n", "\r\n"))
    assert parsed.to_conllu() == parsed[0].to_conllu() + parsed[1:].to_conllu() == CLEAN
    with tempfile.NamedTemporaryFile() as wrapped:
        for file, expected in ((io.StringIO(), CLEAN), (io.BytesIO(), CLEAN.encode()), (wrapped, CLEAN.encode())):
            write_conll(parsed, file)
            file.seek(0)
            assert Sentences(read_conll(file)).to_conllu() == CLEAN
            file.seek(0)
            assert file.read() == expected
    assert [s.forms for s in read_tokens(gzip.open(io.BytesIO(gzip.compress(b"a b\r\n"))))] == [["a", "b"]]
    with pytest.raises(InputError, match="<string>:2: not CoNLL"):
        from_conllu("\nwords")


def test_records():
    records = from_conllu(CLEAN).to_records()
    assert len(records) == 15
    assert records[6] == {"sentence": 1, **Word(1, "Zoé", "Zoé", "PROPN", "_", "_", 2, "nsubj", "2:nsubj")._asdict()}
    assert [record["PARSEME:MWE"] for record in from_conllu(PLUS).to_records()] == ["1:VID", "1", "*"]


@pytest.mark.parametrize("field", ["form", "lemma", "upos", "xpos", "feats", "label", "deps", "misc"])
def test_no_cell_can_break_its_line(field):
    def written(cell):
        words = [Word(1, "a")._replace(**{field: cell}), Word(2, "b")]
        [sentence] = from_conllu(Sentence(words, [(0, f"# text = {cell}")]).to_conllu())
        assert len(sentence) == 2
        return getattr(sentence[0], field)

    assert [written(cell) for cell in ("x\ty", "x\ny", "x\r\n\ny", "")] == ["x y", "x y", "x   y", "_"]
    assert written("\n") == ("_" if field == "misc" else " ")


def test_a_written_confidence_is_read_back():
    words = [Word(1, "a", misc="A=b", confidence=0.25), Word(2, "b", misc="Confidence=high|MyConfidence=0.5")]
    [read] = from_conllu(text := Sentence(words).to_conllu(confidence=True))
    assert [word.confidence for word in read] == [0.25, None]
    assert read.to_conllu() == read.to_conllu(confidence=True) == text


def test_declared_columns_are_followed_and_none_is_lost():
    parsed = from_conllu(PLUS)
    assert parsed[0].words == [Word(1, "de", head=2, label="case"), Word(2, "le", head=0, label="root")]
    assert parsed[0].tokens() == [("du", 2, False)]
    header = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"
    assert parsed[1].to_conllu() == header + "1\tx\t_\t_\t_\t_\t0\troot\t_\tA=b\t*\n\n"
    assert parsed.to_conllu().count("global.columns") == 1
    mixed = Sentences([*parsed, *from_conllu(CLEAN), parsed[1]])
    assert from_conllu(mixed.to_conllu()).to_records() == mixed.to_records()
    [no_ids] = from_conllu("# global.columns = FORM UPOS\n# text = # a\n#\tSYM\na\tX\n")
    assert (no_ids.text, no_ids.words) == ("# a", [Word(1, "#", upos="SYM"), Word(2, "a", upos="X")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# global.columns = ID UPOS\n", ":1: global.columns must name FORM"),
        ("# global.columns = ID FORM\n1\ta\tb\n", ":2: expected 2 tab-separated columns, found 3"),
        ("# global.columns = ID FORM\n1\ta\n# global.columns = FORM\n", ":3: global.columns must stand before"),
    ],
)
def test_bad_declarations(text, message):
    with pytest.raises(InputError, match=message):
        from_conllu(text)
