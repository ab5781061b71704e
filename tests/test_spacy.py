import pytest

import tfcharparse
from tests.helpers import text_of


@pytest.fixture
def nlp(text_parser, monkeypatch):
    import spacy

    monkeypatch.setattr(tfcharparse, "load", {"a model": text_parser}.get)
    nlp = spacy.blank("xx")
    nlp.add_pipe("tfcharparse", config={"model": "a model"})
    return nlp


def test_documents_get_the_parsers_sentences_trees_and_tags(nlp, text_parser, gold):
    plain = [sentence for sentence in gold if not sentence.other_lines]
    texts = [text_of(plain[:20]), "", text_of(plain[20:])]
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        parsed = text_parser.parse_text(text)
        assert [span.text for span in doc.sents] == [sentence.text for sentence in parsed]
        for span, sentence in zip(doc.sents, parsed, strict=True):
            for token, word in zip(span, sentence, strict=True):
                assert (token.lemma_, token.pos_, token.morph.to_dict()) == (word.lemma, word.upos, word.features)
                assert token.head.i - span.start + 1 == (word.head or word.id)
                assert token.dep_ == (word.label if word.head else "ROOT")
                assert token._.confidence == pytest.approx(word.confidence, abs=1e-3)


def test_only_sentences_whose_tokens_differ_from_the_models_are_parsed_twice(nlp, text_parser, monkeypatch):
    again, stream = [], text_parser.stream

    def recording(sentences, **options):
        sentences = list(sentences)
        again.extend(sentence.forms for sentence in sentences)
        return stream(sentences, **options)

    monkeypatch.setattr(text_parser, "stream", recording)
    doc = nlp("az ebok fudik. ámd hulát mesik. az ebát mesik.")
    assert again == [["ámd", "hulát", "mesik", "."]]
    assert [span.root.text for span in doc.sents] == ["fudik", "mesik", "mesik"]
    assert [token.dep_ for token in doc if token.text.startswith("eb")] == ["nsubj", "obj"]


def test_displacy_and_the_dependency_matcher_work_whatever_the_white_space(nlp):
    from spacy import displacy
    from spacy.matcher import DependencyMatcher

    doc = nlp("\n az  ebok\nfudik.\n\nhulát mesik. \n")
    assert [span.text.split() for span in doc.sents] == [["az", "ebok", "fudik."], ["hulát", "mesik."]]
    subject = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "subject", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    matcher = DependencyMatcher(nlp.vocab)
    matcher.add("subject", [[{"RIGHT_ID": "verb", "RIGHT_ATTRS": {"POS": "VERB"}}, subject]])
    assert [[doc[i].text for i in found] for _, found in matcher(doc)] == [["fudik", "ebok"]]
    assert ">nsubj</textPath>" in displacy.render(doc, jupyter=False)
    assert [token.dep_ for token in nlp(" \n")] == ["ROOT"]


def test_earlier_sentence_boundaries_and_kept_columns_hold(nlp):
    from spacy.tokens import Doc

    nlp.replace_pipe("tfcharparse", "tfcharparse", config={"model": "a model", "keep": ["lemma"]})
    words, starts = ["ebok", "fudik", ".", "hulát", "mesik"], [True, False, False, False, True]
    doc = nlp(Doc(nlp.vocab, words, sent_starts=starts, lemmas=["mine", "", "", "", ""]))
    assert [len(span) for span in doc.sents] == [4, 1]
    assert [token.lemma_ for token in doc[:2]] == ["mine", "fudni"]
    with pytest.raises(tfcharparse.InputError, match="cannot keep 'pos'"):
        nlp.add_pipe("tfcharparse", "other", config={"model": "a model", "keep": ["pos"]})
