"""spaCy and UDPipe: training them, and giving each the same job as ours, words in and result objects out."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.common import measure, split_file

Parse = Callable[[list[list[str]]], list]


def arcs(sentence: Any) -> list[tuple[int, str]]:
    """Heads and labels from any system's result."""
    if hasattr(sentence, "vocab"):
        return [(0, "root") if token.head == token else (token.head.i + 1, token.dep_) for token in sentence]
    if hasattr(sentence, "heads"):
        return list(zip(sentence.heads, sentence.labels, strict=True))
    return [(word.head, word.deprel) for word in list(sentence.words)[1:]]


def spacy_parser(path: Path) -> Parse:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(path)

    def parse(sentences: list[list[str]]) -> list:
        docs = (Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1)) for words in sentences)
        return list(nlp.pipe(docs, batch_size=256))

    return parse


def udpipe_parser(path: Path, options: str) -> Parse:
    from ufal import udpipe

    model = udpipe.Model.load(str(path))

    def parse_one(words: list[str]) -> object:
        sentence = udpipe.Sentence()
        for word in words:
            sentence.addWord(word)
        model.tag(sentence, "")
        model.parse(sentence, options)
        return sentence

    return lambda sentences: list(map(parse_one, sentences))


def spacy_text_parser(path: Path) -> Parse:
    """With its rule-based tokenizer. It makes objects, and writes no CoNLL-U."""
    import spacy

    nlp = spacy.load(path)
    return lambda paragraphs: list(nlp.pipe(map(" ".join, paragraphs), batch_size=64))


def udpipe_text_parser(path: Path, options: str) -> Parse:
    """With its rule-based tokenizer, which is quicker than a trained one."""
    from ufal import udpipe

    model = udpipe.Model.load(str(path))

    def parse(paragraphs: list[list[str]]) -> list:
        pipeline = udpipe.Pipeline(model, "generic_tokenizer", "", options, "conllu")
        return [pipeline.process(" ".join(paragraph)) for paragraph in paragraphs]

    return parse


def train_spacy(treebank: Path, target: Path) -> None:
    """Its `efficiency` tagger and parser, for 4,000 steps."""
    spacy = [sys.executable, "-m", "spacy"]
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        config, paths = Path(scratch, "config.cfg"), []
        measure([*spacy, "init", "config", config, "-l", "xx", "-p", "morphologizer,parser", "-o", "efficiency"])
        for split in ("train", "dev"):
            source = split_file(treebank, split)
            measure([*spacy, "convert", source, scratch, "-c", "conllu", "-n", "10"])
            paths += [f"--paths.{split}", Path(scratch, source.stem + ".spacy")]
        measure([*spacy, "train", config, "-o", scratch, *paths, "--training.max_steps", "4000"])
        Path(scratch, "model-best").rename(target)


def train_udpipe(treebank: Path, target: Path) -> None:
    """Its default tagger and parser."""
    from ufal import udpipe

    data = []
    for split in ("train", "dev"):
        reader = udpipe.InputFormat.newConlluInputFormat()
        reader.setText(split_file(treebank, split).read_text(encoding="utf-8"))
        data.append(udpipe.Sentences())
        while reader.nextSentence(sentence := udpipe.Sentence()):
            data[-1].push_back(sentence)
    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train("morphodita_parsito", *data, "none", "", "", error)
    if error.occurred():
        raise SystemExit(error.message)
    target.write_bytes(model)
