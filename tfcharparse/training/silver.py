"""Model-labelled trees on disk, in parts, so that training holds only a few at a time."""

import json
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from tfcharparse.data.example import Beliefs, Example
from tfcharparse.files import staged
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.transitions.oracles import ORACLES
from tfcharparse.treebank.sentence import EMPTY

Arrays = dict[str, np.ndarray]


class Silver:
    """A part has the words, the teacher's "heads", "labels" and "tags", its `Beliefs`, and the oracle's moves.

    Ids are the teacher's. The index, which is written last, says what they stand for.
    """

    def __init__(self, folder: Path, oracle: str) -> None:
        self.folder, self.oracle, self._index_file = folder, ORACLES[oracle], folder / "index.json"
        self._index = json.loads(self._index_file.read_bytes()) if self._index_file.exists() else {}

    @property
    def is_complete(self) -> bool:
        return bool(self._index)

    @property
    def parts(self) -> int:
        return int(self._index["parts"])

    @property
    def size(self) -> dict[str, int]:
        return {unit: self._index[unit] for unit in ("sentences", "words")}

    def path(self, part: int) -> Path:
        return self.folder / f"{part:06}.npz"

    def write(self, part: int, sentences: Sequence[Sequence[str]], labelled: Arrays) -> None:
        lengths = [len(words) for words in sentences]
        derivations = [self.oracle.derive(heads) or () for heads in _rows(labelled["heads"].tolist(), lengths)]
        moves = np.array([self.oracle.moves.index(move) for steps in derivations for move, _ in steps], np.int8)
        text = np.frombuffer(json.dumps(sentences, ensure_ascii=False).encode(), np.uint8)
        with staged(self.path(part)) as scratch:
            np.savez(scratch, text=text, moves=moves, steps=[*map(len, derivations)], allow_pickle=False, **labelled)

    def complete(self, parts: int, sentences: int, words: int, teacher: Vocabularies) -> None:
        sizes = {"parts": parts, "sentences": sentences, "words": words}
        self._index = {**sizes, "labels": teacher.labels, "tags": teacher.tags}
        with staged(self._index_file) as scratch:
            scratch.write_text(json.dumps(self._index), encoding="utf-8")

    def examples(self, part: int, student: Vocabularies | None = None) -> list[Example]:
        """For a `student`, they come with beliefs, in its own ids."""
        with np.load(self.path(part)) as stored:
            arrays = dict(stored)
        labels, tags = self._index["labels"], [tuple(tag) for tag in self._index["tags"]]
        sentences = json.loads(arrays["text"].tobytes())
        lengths = [len(words) for words in sentences]
        columns = [
            *map(list, zip(*(tags[tag] for tag in arrays["tags"].tolist()), strict=True)),
            arrays["heads"].tolist(),
            [labels[label] for label in arrays["labels"].tolist()],
        ]
        names = [move.name if move.head is None else f"{move.name}:{EMPTY}" for move in self.oracle.moves]
        actions = _rows([names[move] for move in arrays["moves"].tolist()], arrays["steps"].tolist())
        rows = zip(sentences, *(_rows(column, lengths) for column in columns), actions, strict=True)
        examples = [Example(*row) for row in rows]
        if student:
            choices, chances = arrays["choices"], arrays["chances"].astype(np.float32)
            for kind, (theirs, ours) in enumerate([(labels, student.labels), (tags, student.tags)], 1):
                ids = _translation(theirs, ours)[choices[:, kind]]
                choices[:, kind], chances[:, kind] = np.maximum(ids, 0), chances[:, kind] * (ids >= 0)
            for example, *beliefs in zip(examples, _rows(choices, lengths), _rows(chances, lengths), strict=True):
                example.beliefs = Beliefs(*beliefs)
        return [example for example in examples if example.actions]


def _rows(values: list | np.ndarray, lengths: Sequence[int]) -> list:
    return [values[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _translation(theirs: Sequence, ours: Sequence) -> np.ndarray:
    """Our id for each of their items, or -1."""
    ids = {item: index for index, item in enumerate(ours)}
    return np.array([ids.get(item, -1) for item in theirs])
