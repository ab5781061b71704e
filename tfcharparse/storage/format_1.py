"""The migration of model folders of format version 1, which spelled their words out and kept weights in HDF5."""

from collections import Counter
from pathlib import Path
from typing import Any

from tfcharparse.layers.vocabulary import fingerprints
from tfcharparse.models.pipeline import Pipeline
from tfcharparse.text.edits import Edits, Pair
from tfcharparse.text.spelling import Spelling

_TOKENIZER_TEMPLATES = 16
_REWRITER_FEATURES = """
    category+suffix+ending tag+suffix+ending suffix+ending category+context+ending tag+cut tag+context+ending
    category+suffix+ending+stem1 category+suffix+ending+stem2 category+context+ending+stem1 context+ending+stem2
    category+ending+stem1 category+ending+stem2 category+ending+stem3 category+ending+stem4 ending+stem4 ending+stem5
    category+known+casing is_known+size is_known+suffix is_known+cut category+size category+casing+size
    category+prefix+beginning+casing tag+beginning prefix+beginning+start
    """.split()


def upgraded(content: dict[str, Any]) -> dict[str, Any]:
    """A manifest in version 2's shape, with the values that give version 1's behaviour."""
    unfolded = {"folding": False, "fold_case": False}
    # The earliest models have no tag_weight.
    config = {"tag_weight": 1.0, **content["config"], **unfolded}
    config |= {"variants": 0.0, "revision_margin": 1.0, "consistency": 0.0}
    if config.get("transformer"):
        config["representations"] = [*config["representations"], "transformer"]
    known = {**content["vocabularies"], **unfolded, "dotless_i": False, "unique_labels": [], "fixed_labels": {}}
    width = known["context_dim"]
    known |= {"pieces": [], "piece_dim": 0, "context_means": [0.0] * width, "context_scales": [1.0] * width}
    known |= {name: fingerprints(known[name]) for name in ("words", "pretrained_words")}
    upgrade = {"config": config, "vocabularies": {**known, "normalization": config["normalization"]}}
    if tokenizer := content.get("tokenizer"):
        lexicon = {name: fingerprints(tokenizer[name]) for name in ("common_words", "names")}
        upgrade["tokenizer"] = {**tokenizer, **lexicon, "templates": _TOKENIZER_TEMPLATES}
    for name in content.keys() & {"expander", "lemmatizer"}:
        upgrade[name] = _edits(content[name])
    return content | upgrade


def _edits(stored: dict[str, Any]) -> dict[str, Any]:
    # Version 1 kept no counts. With two each, no entry is left out as private.
    pairs = Counter(2 * [Pair(*entry) for entry in stored["dictionary"]])
    edits = Edits(_REWRITER_FEATURES).grown(pairs, Spelling())
    return {**vars(edits), "prefixes": stored["prefixes"], "suffixes": stored["suffixes"]}


def load_weights(pipeline: Pipeline, folder: Path) -> None:
    for name, part in vars(pipeline).items():
        if part is not None:
            part.load_weights(folder / f"{'model' if name == 'scorer' else name}.weights.h5")
