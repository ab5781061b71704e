"""The migration of model folders of format version 2, whose networks had fewer parts."""

from typing import Any

# A key that a model's scorer and representations lack is not read.
_SETTINGS = {
    "word_hidden_dim": 0,
    "lstm_norm": False,
    "tag_feedback": False,
    "neighbour_weight": 0.0,
    "weight_dropout": 0.0,
    "label_smoothing": 0.0,
    "last_subword": False,
}


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """A manifest in today's shape, with the values that give version 2's behaviour."""
    tagger = {"tagger": upgraded(content["tagger"])} if "tagger" in content else {}
    return content | tagger | {"config": content["config"] | _SETTINGS}
