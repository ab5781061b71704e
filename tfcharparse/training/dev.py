"""Scoring and calibrating a model on dev data, through the decode that is exported."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfcharparse.data.example import Example
from tfcharparse.graph.decode import Parse, decode, input_specs
from tfcharparse.graph.signature import parse_lines
from tfcharparse.inference.parser import Lines, Parser
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.treebank.scoring import Scores, evaluate
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.tokens import join_tokens

RIDGE = 1.0


class DevSet:
    """A `Backend` over the model's live weights. It takes transformer vectors from the examples."""

    def __init__(self, model: Scorer, examples: Sequence[Example]) -> None:
        self.model, self.manifest = model, {"tag_column": model.tag_column}
        self.gold = [example.as_sentence() for example in examples]
        self._contexts = {_key(e.words): e.context for e in examples if e.context is not None}
        self._features: dict[tuple[bytes, ...], np.ndarray] = {}

        def run(lines: Tensors, context: tf.Tensor) -> Tensors:
            def decoder(inputs: Tensors, lengths: tf.Tensor) -> Parse:
                inputs = {**inputs, "context": context} if self._contexts else inputs
                return decode(Pipeline(model), inputs, lengths, model.tables())

            return parse_lines(decoder, lines)

        specs = [input_specs(model), tf.TensorSpec([None, None], tf.float16)]
        self._run = tf.function(run, input_signature=specs, autograph=False)

    def predict(self, lines: Lines, signature: str = "serving_default") -> dict[str, np.ndarray]:
        contexts = [self._contexts[line] for line in lines["words"]] if self._contexts else [np.zeros((0, 0))]
        tensors = {name: tf.constant(column) for name, column in lines.items()}
        outputs = {k: v.numpy() for k, v in self._run(tensors, np.concatenate(contexts, dtype=np.float16)).items()}
        rows = np.split(outputs["features"], outputs["lengths"].cumsum()[:-1])
        self._features.update(zip(zip(*lines.values(), strict=True), rows, strict=True))
        return outputs

    def close(self) -> None:
        self._features.clear()

    def parse(self) -> list[Sentence]:
        return Parser(self).parse(self.gold)

    def score(self) -> Scores:
        return evaluate(self.gold, self.parse(), "eval07")

    def calibrate(self) -> None:
        """Fits confidence: a logistic regression, by Newton's method, on whether head and label are right."""
        pairs = (pair for both in zip(self.gold, self.parse(), strict=True) for pair in zip(*both, strict=True))
        right = np.array([(a.head, a.label) == (b.head, b.label) for a, b in pairs])
        columns = ["form", self.model.tag_column] if self.model.tag_column else ["form"]
        keys = (tuple(_key([getattr(word, column) for word in s]) for column in columns) for s in self.gold)
        features = np.concatenate([self._features[key] for key in keys], dtype=np.float64)
        weights = np.zeros(features.shape[1])
        for _ in range(25):
            chance = 0.5 + 0.5 * np.tanh(features @ weights / 2)
            curvature = (features.T * chance * (1 - chance)) @ features + RIDGE * np.eye(len(weights))
            weights -= np.linalg.solve(curvature, features.T @ (chance - right) + RIDGE * weights)
        self.model.calibration.assign(weights.astype(np.float32))


def _key(items: Sequence[str]) -> bytes:
    return join_tokens(items).encode()
