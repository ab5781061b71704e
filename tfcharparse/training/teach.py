"""The stage in which a teacher labels text."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from tfcharparse.data.example import Example
from tfcharparse.data.treebank import Treebank
from tfcharparse.errors import InputError
from tfcharparse.files import read_text
from tfcharparse.inference.documents import cut
from tfcharparse.inference.parser import Parser
from tfcharparse.inference.runtime import SavedModel, usable_cores
from tfcharparse.models.config import Config
from tfcharparse.training.options import Options
from tfcharparse.training.workspace import Workspace
from tfcharparse.treebank.conll import write_conll
from tfcharparse.treebank.tokens import read_tokens

SENTENCES_PER_PART = 2000
PIECES_PER_PART = 4


def teach(options: Options, config: Config, workspace: Workspace) -> list[Example]:
    """The model-labelled trees; none without a teacher."""
    if not options.teacher or not options.unlabelled:
        return []
    folder = workspace.folder / "labelled"
    parts = label(options.teacher, options.unlabelled, folder, options.encoding, options.input == "text")
    examples = Treebank.from_files(parts, data_dir=folder).examples("train", config.oracle)
    return [example for example in examples if example.actions]


def label(teacher: Path, text: Path, folder: Path, encoding: str, running_text: bool) -> list[Path]:
    """Writes model-labelled CoNLL-U in parts. A part that an interrupted run finished is kept."""
    folder.mkdir(exist_ok=True)
    with Parser(SavedModel(teacher), usable_cores()) as parser:
        if parser.tag_column:
            raise InputError(f"{teacher} reads tags, so it cannot label bare words")

        def chunks() -> Iterator[list[Any]]:
            items: Iterator[Any] = read_tokens(text, encoding)
            if running_text:
                items = (p.text for p in cut(read_text(text, encoding), False, parser.parse_text) if p.text.strip())
            return iter(lambda: list(islice(items, PIECES_PER_PART if running_text else SENTENCES_PER_PART)), [])

        # A first pass finds a bad line now, and not after an hour.
        parts = [folder / f"{number:09}.conllu" for number, _ in enumerate(chunks())]
        if not parts:
            raise InputError(f"{text}: no sentences")
        for part, chunk in zip(tqdm(parts, desc="labelling", unit="part"), chunks(), strict=True):
            if not part.exists():
                parsed = chain(*parser.parse_texts(chunk)) if running_text else parser.parse(chunk)
                write_conll(parsed, part, confidence=True)
    return parts
