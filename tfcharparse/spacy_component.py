"""A spaCy pipeline component: `nlp.add_pipe("tfcharparse", config={"model": ...})`.

spaCy imports this module whenever it makes a pipeline, so TensorFlow is imported only once a component is made.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, MorphAnalysis, Token
from spacy.util import minibatch

import tfcharparse
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.word import EMPTY, Word, bare_words

if TYPE_CHECKING:
    from tfcharparse.inference.parser import Parser

ROOT_LABEL = "ROOT"  # as spaCy's own parsers spell it
SPACE_LABEL = "dep"
ASSIGNED = ["token.head", "token.dep", "token.is_sent_start", "token.pos", "token.tag", "token.morph", "token.lemma"]


@Language.factory("tfcharparse", default_config={"keep": []}, assigns=[*ASSIGNED, "doc.sents", "token._.confidence"])
def create(nlp: Language, name: str, model: str, keep: list[str]) -> "Component":
    """`model` is as for `tfcharparse.load`, and `keep` as for `Parser.parse`."""
    return Component(tfcharparse.load(model), keep)


class Component:
    """Annotates spaCy's own tokens, so that what earlier components have set still holds."""

    def __init__(self, parser: "Parser", keep: list[str]) -> None:
        self.parser, self.keep = parser, keep
        parser.parse([], keep=keep)  # a wrong name fails here, and not at the first document

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        if not Token.has_extension("confidence"):  # here, since a spawned worker only unpickles the component
            Token.set_extension("confidence", default=None)
        for batch in minibatch(docs, batch_size):
            found = self._parse_texts(batch)
            split = list(map(_sentences, batch, found))  # [documents][sentences][tokens]
            given = [_as_sentence(tokens) for sentences in split for tokens in sentences]
            parsed = self._parse(given, chain.from_iterable(found))
            for doc, sentences in zip(batch, split, strict=True):
                _annotate(doc, list(zip(sentences, islice(parsed, len(sentences)), strict=True)))
                yield doc

    def _parse_texts(self, docs: list[Doc]) -> list[list[Sentence]]:
        """The model's own sentences. There are none for a document that has some, or if the model has no tokenizer."""
        needs_model = [self.parser.reads_text and not doc.has_annotation("SENT_START") for doc in docs]
        texts = [doc.text for doc, needed in zip(docs, needs_model, strict=True) if needed]
        found = self.parser.parse_texts(texts) if texts else iter(())
        return [next(found) if needed else [] for needed in needs_model]

    def _parse(self, given: list[Sentence], found: Iterable[Sentence]) -> Iterator[Sentence]:
        """A sentence is parsed again only if spaCy has other tokens than the model, or has tagged them."""
        by_words = {tuple(bare_words(sentence.forms)): sentence for sentence in found}
        done = [by_words.get(tuple(sentence.words)) for sentence in given]
        others = self.parser.stream((new for new, old in zip(given, done, strict=True) if old is None), keep=self.keep)
        return (next(others) if sentence is None else sentence for sentence in done)


def _sentences(doc: Doc, found: list[Sentence]) -> list[list[Token]]:
    """Split as `found` is, or else as the document is. Without the tokens that are white space."""
    starts = [sentence[0].start or 0 for sentence in found] or [token.idx for token in doc if token.is_sent_start]
    tokens = (token for token in doc if not token.is_space)
    return [list(group) for _, group in groupby(tokens, lambda token: max(1, bisect_right(starts, token.idx)))]


def _as_sentence(tokens: list[Token]) -> Sentence:
    return Sentence(
        [
            Word(index, t.text, t.lemma_ or EMPTY, t.pos_ or EMPTY, t.tag_ or EMPTY, str(t.morph) or EMPTY)
            for index, t in enumerate(tokens, 1)
        ]
    )


def _annotate(doc: Doc, sentences: list[tuple[list[Token], Sentence]]) -> None:
    arcs: dict[int, tuple[int, str]] = {}  # from a token's index to its head's, and its label
    for tokens, sentence in sentences:
        for token, word in zip(tokens, sentence, strict=True):
            arcs[token.i] = (tokens[word.head - 1].i, word.label) if word.head else (token.i, ROOT_LABEL)
            _set_tags(token, word)
    # White space hangs on the word before it, or at the start on the first word.
    neighbour = min(arcs, default=0)
    for token in doc:
        if token.is_space:
            arcs[token.i] = (neighbour, SPACE_LABEL if token.i != neighbour else ROOT_LABEL)
            token.pos_, token.lemma_ = "SPACE", token.text
        else:
            neighbour = token.i
    # All at once: after each single `token.head = ...`, spaCy works out the whole document's tree again.
    rows = [(head - index) % 2**64 for index, (head, _) in sorted(arcs.items())]  # unsigned, relative to the token
    labels = [doc.vocab.strings.add(label) for _, (_, label) in sorted(arcs.items())]
    if rows:
        doc.from_array(["HEAD", "DEP"], np.array([rows, labels], np.uint64).T)  # type: ignore[arg-type]


def _set_tags(token: Token, word: Word) -> None:
    if word.lemma != EMPTY:
        token.lemma_ = word.lemma
    if word.upos in UNIVERSAL_TAGS:
        token.pos_ = word.upos
    # spaCy's `pos` takes only UD's tags, so a treebank's own are in `tag`, unless it has XPOS as well.
    if (tag := word.upos if word.xpos == EMPTY else word.xpos) != EMPTY:
        token.tag_ = tag
    token.morph = MorphAnalysis(token.vocab, {name: value for name, value in word.features.items() if value})
    token._.confidence = word.confidence
