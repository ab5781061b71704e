"""A teacher's trees for unlabelled text."""

from itertools import islice
from pathlib import Path

from tqdm import tqdm

from tfcharparse.errors import InputError
from tfcharparse.inference.parser import Parser
from tfcharparse.inference.runtime import SavedModel, usable_cores
from tfcharparse.treebank.conll import write_conll
from tfcharparse.treebank.tokens import read_tokens

SENTENCES_PER_PART = 2000


def label(teacher: Path, text: Path, folder: Path, encoding: str) -> list[Path]:
    """Writes model-labelled CoNLL-U in parts. A part that an interrupted run finished is kept."""
    total = sum(1 for _ in read_tokens(text, encoding))
    if not total:
        raise InputError(f"{text}: no sentences")
    folder.mkdir(exist_ok=True)
    parts = [folder / f"{start:09}.conllu" for start in range(0, total, SENTENCES_PER_PART)]
    if all(part.exists() for part in parts):
        return parts
    sentences = read_tokens(text, encoding)
    parser = Parser(SavedModel(teacher), usable_cores())
    with parser, tqdm(total=total, desc="labelling", unit="sentence") as bar:
        if parser.tag_column:
            raise InputError(f"{teacher} reads tags, so it cannot label bare words")
        for part in parts:
            chunk = list(islice(sentences, SENTENCES_PER_PART))
            if not part.exists():
                write_conll(parser.parse(chunk), part, confidence=True)
            bar.update(len(chunk))
    return parts
