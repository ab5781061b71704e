"""A Beam transform that parses documents."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.ml.inference.base import KeyedModelHandler, ModelHandler, RunInference

import tfcharparse
from tfcharparse.errors import InputError
from tfcharparse.inference.parser import Parser
from tfcharparse.storage.manifest import require_tokenizer
from tfcharparse.treebank.conll import format_sentence, read_sentences
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import read_token_lines

READERS = {"conllu": read_sentences, "tokens": read_token_lines}
BATCH_CHARACTERS = 150_000


class Outcome(NamedTuple):
    conllu: str = ""
    error: str = ""


class ParserHandler(ModelHandler[str | bytes, Outcome, Parser]):
    """Beam shares what `load_model` returns among the threads of a worker process."""

    def __init__(self, model: str, input: str, by_line: bool, confidence: bool) -> None:
        super().__init__()
        self.model, self.input, self.by_line, self.confidence = model, input, by_line, confidence

    def load_model(self) -> Parser:
        # The runner decides how many batches run at once.
        if FileSystems.get_scheme(self.model) is None:
            return tfcharparse.load(self.model, workers=1)
        with tempfile.TemporaryDirectory() as folder:
            return tfcharparse.load(_download(self.model, Path(folder)), workers=1)

    def batch_elements_kwargs(self) -> dict[str, Any]:
        return {
            "min_batch_size": BATCH_CHARACTERS,
            "max_batch_size": BATCH_CHARACTERS,
            "element_size_fn": lambda document: 1 + self.get_num_bytes([document]),
        }

    def get_num_bytes(self, batch: Sequence[str | bytes]) -> int:
        return sum(len(document) for document in batch if isinstance(document, str | bytes))

    def run_inference(self, batch: Sequence[str | bytes], model: Parser, inference_args: Any = None) -> list[Outcome]:
        """A batch that fails is halved until its bad documents stand alone."""
        if self.input == "text":
            require_tokenizer(model.reads_text)  # fails the job, and not each document
        try:
            documents = self._parse([_decoded(document) for document in batch], model)
            return [Outcome("".join(format_sentence(s, self.confidence) for s in document)) for document in documents]
        except InputError as error:
            if len(batch) == 1:
                return [Outcome(error=str(error).removeprefix(":").removeprefix("document 1: "))]
        middle = len(batch) // 2
        return self.run_inference(batch[:middle], model) + self.run_inference(batch[middle:], model)

    def _parse(self, texts: list[str], parser: Parser) -> Iterable[Iterable[Sentence]]:
        if self.input == "text":
            return parser.parse_texts(texts, by_line=self.by_line)
        lines = (text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n") for text in texts)
        documents = [list(READERS[self.input](enumerate(each, 1), "")) for each in lines]
        parsed = iter(parser.parse(sentence for document in documents for sentence in document))
        return [list(islice(parsed, len(document))) for document in documents]


class ParseDocuments(beam.PTransform):
    """(key, document) -> {"parsed": (key, CoNLL-U), "failed": (key, reason)}.

    Args:
        model: A model folder or an export, at a path that workers can read, such as one on gs://.
        input: "text", "tokens" or "conllu". A document is a string, or UTF-8 bytes.
        by_line: Whether each line of text is one sentence.
        confidence: Whether each arc's confidence goes to MISC.
    """

    def __init__(self, model: str | Path, input: str = "text", by_line: bool = False, confidence: bool = False) -> None:
        super().__init__()
        if input != "text" and input not in READERS:
            raise InputError(f"unknown input {input!r}; choose from text, {', '.join(READERS)}")
        self.handler = ParserHandler(str(model), input, by_line, confidence)

    def expand(self, documents: beam.PCollection) -> Any:
        outcomes = documents | RunInference(KeyedModelHandler(self.handler))
        routed = outcomes | "Route" >> beam.FlatMapTuple(_route).with_outputs("failed", main="parsed")
        return {"parsed": routed.parsed, "failed": routed.failed}


def _route(key: Any, outcome: Outcome) -> Iterable[Any]:
    yield beam.pvalue.TaggedOutput("failed", (key, outcome.error)) if outcome.error else (key, outcome.conllu)


def _decoded(document: object) -> str:
    if not isinstance(document, str | bytes):
        raise InputError(f"expected a string, found {type(document).__name__}")
    try:
        return (document.encode() if isinstance(document, str) else document).decode()
    except UnicodeError:
        raise InputError("not valid UTF-8") from None


def _download(source: str, folder: Path) -> Path:
    source = source.rstrip("/") + "/"
    for file in FileSystems.match([source + "**"])[0].metadata_list:
        target = (folder / file.path.removeprefix(source)).resolve()
        if not file.path.endswith("/") and target.is_relative_to(folder.resolve()):
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileSystems.open(file.path) as remote, target.open("wb") as local:
                shutil.copyfileobj(remote, local)
    return folder
