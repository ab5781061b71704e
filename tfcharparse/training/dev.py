"""Scoring a model on dev data, through the decode that is exported."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.contract import BATCH_WORDS
from tfcharparse.data.example import Example
from tfcharparse.graph.decode import decode
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.treebank.scoring import Scores, evaluate
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import escape


class DevSet:
    """Parses examples with the model's live weights. The examples bring their own `arrays`."""

    def __init__(self, model: Scorer, examples: Sequence[Example]) -> None:
        self.model, self.gold = model, [example.as_sentence() for example in examples]
        self._batches = [self._inputs(batch) for batch in _batches(examples)]

        def run(inputs: Tensors, lengths: tf.Tensor) -> Tensors:
            parse = decode(Pipeline(model), inputs, lengths, model.tables())
            columns = {name: tf.gather(*column) for name, column in parse.columns.items()}
            return {**columns, "heads": parse.heads, "features": parse.features}

        first = self._batches[0][0] if examples else {}
        specs = {name: tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype) for name, tensor in first.items()}
        self._run = tf.function(run, [specs, tf.TensorSpec([None], tf.int32)], autograph=False)

    def _inputs(self, batch: Sequence[Example]) -> tuple[Tensors, tf.Tensor]:
        columns = {"words": "words", "tags": self.model.tag_column}
        inputs = {
            name: tf.constant([escape(cell) for example in batch for cell in getattr(example, column)], tf.string)
            for name, column in columns.items()
            if column
        }
        inputs |= {name: tf.concat([example.arrays[name] for example in batch], 0) for name in batch[0].arrays}
        return inputs, tf.constant([len(example) for example in batch])

    def parse_with_features(self) -> tuple[list[Sentence], np.ndarray]:
        """Also gives the features from which confidence is computed, [words, features]."""
        outputs = [self._run(*batch) for batch in self._batches]
        joined = {name: np.concatenate([output[name].numpy() for output in outputs]) for name in outputs[0]}
        features, cells = joined.pop("features"), {"head": joined.pop("heads").tolist()}
        cells |= {name.replace("labels", "label"): [*map(bytes.decode, column)] for name, column in joined.items()}
        rows = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
        parsed = [Sentence([word._replace(**next(rows)) for word in sentence]) for sentence in self.gold]
        return parsed, features.astype(np.float64)

    def score(self) -> Scores:
        return evaluate(self.gold, self.parse_with_features()[0], "eval07")


def _batches(examples: Sequence[Example]) -> list[list[Example]]:
    batches: list[list[Example]] = []
    words = BATCH_WORDS
    for example in examples:
        if words >= BATCH_WORDS:
            batches.append([])
            words = 0
        batches[-1].append(example)
        words += len(example)
    return batches
