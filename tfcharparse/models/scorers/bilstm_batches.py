"""Training batches of fixed shape for the BiLSTM scorer: grids whose rows hold several sentences."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, islice

import numpy as np

from tfcharparse.data.example import Beliefs, Example
from tfcharparse.models.scorer import Batch, distinct_words
from tfcharparse.models.tags import ANY, TagSet
from tfcharparse.transitions.replay import Configurations
from tfcharparse.treebank.sentence import EMPTY

ROW_LENGTH = 96  # a sentence that needs more gets a row of twice, four times, ... this
STEPS_PER_CELL = 2.125
OPEN_ROWS = 16
TAG_CANDIDATES = 1024


class GridBatches:
    """Cell 0 of a grid is the empty node; each sentence takes a cell for its root and one for each word."""

    def __init__(
        self,
        examples: Sequence[Example],
        configurations: Sequence[Configurations],
        labels: Sequence[str],
        tags: TagSet,
        cells: int,
    ) -> None:
        self.examples, self.configurations, self.cells = examples, configurations, cells
        self.tag_count = len(tags.tags)
        self.label_ids = {label: index for index, label in enumerate(labels) if label != EMPTY}
        self._tag_targets = cache(lambda tag: (tags.id_of(tag), *tags.cell_ids(tag)))
        self.choice_count = max(e.beliefs.choices.shape[2] if e.beliefs else 1 for e in examples)
        self.sizes = [max(len(e) + 1, int(np.ceil(len(e.actions) / STEPS_PER_CELL))) for e in examples]

    def stream(self, seed: int, start: int) -> Iterator[Batch]:
        for step, (length, rows) in islice(enumerate(self._grids(np.random.default_rng(seed))), start, None):
            yield self._fill(length, rows, np.random.default_rng([seed, step]))

    def _grids(self, random: np.random.Generator) -> Iterator[tuple[int, list[list[int]]]]:
        waiting: dict[int, list[list[int]]] = {}
        for length, row in self._rows(random):
            waiting.setdefault(length, []).append(row)
            if len(waiting[length]) == max(1, self.cells // length):
                yield length, waiting.pop(length)

    def _rows(self, random: np.random.Generator) -> Iterator[tuple[int, list[int]]]:
        """First-fit packing of one shuffled epoch after another."""
        rows: list[tuple[int, list[int]]] = []
        room: list[int] = []
        for _ in count():
            for index in random.permutation(len(self.examples)).tolist():
                size = self.sizes[index]
                place = next((i for i, cells in enumerate(room) if cells >= size), len(rows))
                if place == len(rows):
                    length = ROW_LENGTH << (size // ROW_LENGTH).bit_length()
                    rows.append((length, []))
                    room.append(length - 1)
                rows[place][1].append(index)
                room[place] -= size
                if len(rows) > OPEN_ROWS:
                    fullest = room.index(min(room))
                    del room[fullest]
                    yield rows.pop(fullest)

    def _fill(self, length: int, rows: list[list[int]], random: np.random.Generator) -> Batch:
        cells = len(rows) * length
        sentences = np.full(cells, -2, np.int32)
        sentences[0] = -1
        tokens, heads = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
        words: list[str] = []
        chosen: list[int] = []
        word_cells, slots = [], []
        for number, row in enumerate(rows):
            root = number * length + 1
            for index in row:
                example, positions = self.examples[index], self.configurations[index].positions.astype(np.int32)
                end = root + len(example) + 1
                sentences[root:end], tokens[root] = len(chosen), 1
                heads[root + 1 : end] = root + np.array(example.heads)
                word_cells.append(np.arange(root + 1, end))
                slots.append(np.where(positions < 0, 0, root + positions))
                words += example.words
                chosen.append(index)
                root = end
        where = np.concatenate(word_cells)
        distinct, ids = distinct_words(words)
        tokens[where] = np.array(ids) + 2
        examples = [self.examples[index] for index in chosen]
        # [words, 4]: a tag that fits, and then the word's own three cells.
        tags = np.array([self._tag_targets(tag) for e in examples for tag in e.tags], np.int32)
        candidates, offsets = self._tag_candidates(tags[:, 0], cells, random)
        choices, chances = (np.concatenate(parts) for parts in zip(*map(self._beliefs, examples), strict=True))
        tags[chances[:, 2, 0] > 0, 1:] = ANY  # a word learns from beliefs or from its cells, and not from both
        places = np.searchsorted(candidates, choices[:, 2]) % len(candidates)
        chances[:, 2] *= candidates[places] == choices[:, 2]
        choices[:, 2] = places

        def on_grid(values: np.ndarray) -> np.ndarray:
            grid = np.zeros((cells, *values.shape[1:]), values.dtype)
            grid[where] = values
            return grid

        def by_step(parts: list[np.ndarray]) -> np.ndarray:
            values = np.concatenate(parts)
            spare = int(np.ceil(cells * STEPS_PER_CELL)) - len(values)
            return np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)])

        return {
            **{name: on_grid(np.concatenate([e.arrays[name] for e in examples])) for name in examples[0].arrays},
            "words": distinct,
            "tokens": tokens,
            "sentences": sentences.reshape(len(rows), length),
            "heads": heads,
            "choices": on_grid(choices.astype(np.int32)),
            "chances": on_grid(chances.astype(np.float32)),
            "tag_candidates": candidates,
            "tag_offsets": offsets,
            "tag_cells": on_grid(tags[:, 1:]),
            "slots": by_step(slots),
            "legal": by_step([self.configurations[index].legal for index in chosen]),
            "actions": by_step([self.configurations[index].actions for index in chosen]),
        }

    def _beliefs(self, example: Example) -> Beliefs:
        """A treebank is sure of each head, and of each label that it has."""
        if example.beliefs:
            return example.beliefs
        shape, heads = (len(example), 3, self.choice_count), np.array(example.heads)
        choices, chances = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        choices[:, 0, 0], chances[:, 0, 0] = np.where(heads > 0, heads - np.arange(1, len(heads) + 1), 0), 1
        choices[:, 1, 0] = [self.label_ids.get(label, 0) for label in example.labels]
        chances[:, 1, 0] = [label in self.label_ids for label in example.labels]
        return Beliefs(choices, chances)

    def _tag_candidates(self, gold: np.ndarray, cells: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """A sampled softmax: the batch's tags, and others whose logits are raised to stand for the rest."""
        size = max(TAG_CANDIDATES, cells + 1)
        if self.tag_count <= size:
            return np.arange(self.tag_count, dtype=np.int32), np.zeros(self.tag_count, np.float32)
        absent = np.ones(self.tag_count, bool)
        absent[gold] = False
        others = np.flatnonzero(absent)
        sample = random.choice(others, size - (self.tag_count - len(others)), replace=False)
        candidates = np.union1d(gold, sample).astype(np.int32)
        return candidates, (absent[candidates] * np.log(len(others) / len(sample))).astype(np.float32)
