"""A Beam transform that parses documents."""

import atexit
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.ml.inference.base import KeyedModelHandler, ModelHandler, RunInference
from apache_beam.options.pipeline_options import PipelineOptions

import tfcharparse
from tfcharparse.corpora.filesystems import download_model, is_local, require_client
from tfcharparse.errors import InputError
from tfcharparse.inference.parser import Parser
from tfcharparse.inference.results import kept_columns
from tfcharparse.inference.texts import TextOptions
from tfcharparse.treebank.conll import format_sentence, read_sentences
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import read_token_lines

READERS: dict[str, Callable[..., Iterable[Sentence]]] = {"conllu": read_sentences, "tokens": read_token_lines}
BATCH_CHARACTERS = 150_000
_THIS_PROCESS = uuid.uuid4()


class Outcome(NamedTuple):
    conllu: str = ""
    error: str = ""


class ParserHandler(ModelHandler[str | bytes, Outcome, Parser]):
    """Beam shares what `load_model` returns among the threads of a worker process."""

    def __init__(self, model: str, input: str, text: TextOptions, confidence: bool, keep: Iterable[str]) -> None:
        super().__init__()
        self.keep = kept_columns(keep)
        if self.keep and input != "conllu":
            raise InputError("only conllu input has columns to keep")
        self.model, self.input, self.text, self.confidence = model, input, text, confidence
        self.options = PipelineOptions([])  # the pipeline's, once there is one
        self._made_in = _THIS_PROCESS

    def prepare_worker(self) -> None:
        """Dask and the local runner tell their worker processes no options, not even where the S3 server is."""
        if self._made_in != _THIS_PROCESS:
            FileSystems.set_options(self.options)

    def load_model(self) -> Parser:
        self.prepare_worker()
        with tempfile.TemporaryDirectory() as folder:
            path = self.model if is_local(self.model) else download_model(self.model, Path(folder))
            parser = tfcharparse.load(path, workers=1)  # the runner decides how many batches run at once
        # Beam keeps a model until Python exits, and a session that outlives TensorFlow's modules prints a traceback.
        atexit.register(_close, weakref.ref(parser))
        return parser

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
            model.parse_text("", **self.text.keywords())  # a model that cannot do that fails the job, not each document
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
            return parser.parse_texts(texts, **self.text.keywords())
        lines = (text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n") for text in texts)
        documents = [list(READERS[self.input](enumerate(each, 1), "")) for each in lines]
        parsed = iter(parser.parse(chain.from_iterable(documents), keep=self.keep))
        return [list(islice(parsed, len(document))) for document in documents]


class ParseDocuments(beam.PTransform):
    """(key, document) -> {"parsed": (key, CoNLL-U), "failed": (key, reason)}.

    Args:
        model: A model folder or an export, at a path that workers can read, such as one on gs://.
        input: "text", "tokens" or "conllu". A document is a string, or UTF-8 bytes.
        by_line: Whether each line of text is one sentence.
        confidence: Whether each arc's confidence goes to MISC.
        keep: Columns of CoNLL-U to leave as they are, as in `Parser.parse`.
        text_options: `newlines` and `abbreviations`, as in `Parser.parse_text`.
    """

    def __init__(
        self,
        model: str | Path,
        input: str = "text",
        by_line: bool = False,
        confidence: bool = False,
        keep: Iterable[str] = (),
        **text_options: Any,
    ) -> None:
        super().__init__()
        if input != "text" and input not in READERS:
            raise InputError(f"unknown input {input!r}; choose from text, {', '.join(READERS)}")
        require_client(str(model))
        self.handler = ParserHandler(str(model), input, TextOptions(by_line, **text_options), confidence, keep)

    def expand(self, documents: beam.PCollection) -> Any:
        self.handler.options = documents.pipeline.options
        outcomes = documents | RunInference(KeyedModelHandler(self.handler))
        # Not tagged outputs, which Dask's runner pours together.
        return {
            "parsed": outcomes | "Parsed" >> beam.FlatMapTuple(_if_parsed),
            "failed": outcomes | "Failed" >> beam.FlatMapTuple(_if_failed),
        }


def _close(reference: weakref.ref[Parser]) -> None:
    if parser := reference():
        parser.close()


def _if_parsed(key: Any, outcome: Outcome) -> list[tuple[Any, str]]:
    return [] if outcome.error else [(key, outcome.conllu)]


def _if_failed(key: Any, outcome: Outcome) -> list[tuple[Any, str]]:
    return [(key, outcome.error)] if outcome.error else []


def _decoded(document: object) -> str:
    if not isinstance(document, str | bytes):
        raise InputError(f"expected a string, found {type(document).__name__}")
    try:
        return (document.encode() if isinstance(document, str) else document).decode()
    except UnicodeError:
        raise InputError("not valid UTF-8") from None
