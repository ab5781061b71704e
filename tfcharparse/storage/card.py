"""The page that goes with a packaged model: what it learned from, its scores, its licence and its limits."""

import re
from collections.abc import Mapping
from typing import Any

CARD = "README.md"
KINDS = {
    "treebank": "the treebank",
    "model-labelled": "text whose trees and tags are model-labelled, and checked by no person",
    "text": "plain text, for abbreviations and lemmas",
    "vectors": "word vectors",
}
LIMITS = """It follows its treebank's annotation, and is less accurate on other kinds of text. It predicts no enhanced
dependencies. Scores are on the dev set that chose the model, from gold words, before the weights were rounded for
packaging. They count label subtypes and every feature, so they are lower than UD's usual ones."""


def model_card(name: str, info: Mapping[str, Any], notes: str) -> str:
    """`info` is what training recorded. `notes` is the author's own Markdown, such as credits."""
    sources = []
    for source in info.get("trained_on", ()):
        size = f", {source['words']:,} words" if "words" in source else ""
        sources.append(f"- {_plain(source['name'])}{size}: {KINDS[source['source']]}")
    scores = ", ".join(f"{metric.upper()} {score:.2f}" for metric, score in info.get("dev_scores", {}).items())
    paragraphs = [
        f"# {_plain(name)}",
        f'A model for tfcharparse. Once it is installed, `tfcharparse.load("{name}")` opens it.',
        f"Licence: {_plain(info.get('licence') or 'not recorded')}.",
        *(["It learned from:", "\n".join(sources)] if sources else []),
        f"Dev scores: {scores or 'not recorded'}.",
        LIMITS,
        notes.strip(),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _plain(text: str) -> str:
    """A file's name must not turn into a link, a tag or a heading."""
    return re.sub(r"([\\`*_<>\[\]&])", r"\\\1", " ".join(text.split()))
