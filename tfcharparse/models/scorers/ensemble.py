"""Several BiLSTM scorers that decide together."""

import tensorflow as tf

from tfcharparse.models.config import EnsembleConfig
from tfcharparse.models.scorer import Scorer, Tensors
from tfcharparse.models.scorers.bilstm import BiLSTMScorer
from tfcharparse.models.scorers.joint import JointScorer
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import WordEncoder
from tfcharparse.transitions.machine import View
from tfcharparse.transitions.nodes import Nodes


class EnsembleScorer(JointScorer[EnsembleConfig]):
    """Each member has its own weights and its own loss, and the decode takes the mean of their logits.

    They all read the same frozen transformer, which costs far more than they do.
    """

    config_type = EnsembleConfig

    def __init__(self, config: EnsembleConfig, known: Vocabularies) -> None:
        super().__init__(config, known)
        self.members = [BiLSTMScorer(config, known) for _ in range(config.members)]

    @property
    def words(self) -> WordEncoder:  # type: ignore[override]
        return self.members[0].words

    def inherit(self, source: Scorer) -> None:
        super().inherit(source)
        for member, old in zip(self.members, source.members, strict=True):
            member.inherit(old)

    def gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[tf.Tensor]]:
        for member in self.members:
            member.uses_xla = self.uses_xla
        losses, gradients = zip(*(member.gradients(batch) for member in self.members), strict=True)
        scale = len(self.members) ** -0.5  # so that `clip_norm` means what it does for one
        return _mean(losses), [scale * tf.convert_to_tensor(gradient) for own in gradients for gradient in own]

    def tables(self) -> Tensors:
        return _joined([member.tables() for member in self.members])

    def read(self, nodes: Nodes, inputs: Tensors, tables: Tensors) -> Tensors:
        readings = [member.read(nodes, inputs, own) for member, own in self._shares(tables)]
        heads, tags = (_mean([reading[name] for reading in readings]) for name in ("heads", "tag_logits"))
        return {**_joined(readings), "heads": tf.nn.log_softmax(heads), "tag_logits": tags}

    def score(self, encoded: Tensors, view: View) -> tf.Tensor:
        return _mean([member.score(own, view) for member, own in self._shares(encoded)])

    def label_logits(self, encoded: Tensors, heads: tf.Tensor) -> tf.Tensor:
        return _mean([member.label_logits(own, heads) for member, own in self._shares(encoded)])

    def _shares(self, joined: Tensors) -> list[tuple[BiLSTMScorer, Tensors]]:
        """Undoes `_joined`: each member, with its own tensors."""
        return [
            (member, {name.partition("/")[2]: joined[name] for name in joined if name.startswith(f"{number}/")})
            for number, member in enumerate(self.members)
        ]


def _joined(parts: list[Tensors]) -> Tensors:
    return {f"{number}/{name}": tensor for number, part in enumerate(parts) for name, tensor in part.items()}


def _mean(tensors: list[tf.Tensor] | tuple[tf.Tensor, ...]) -> tf.Tensor:
    return tf.add_n(tensors) / len(tensors)


SCORER = EnsembleScorer
