"""A transformer's input embeddings of a word's pieces, frozen. The transformer itself never runs."""

from collections import Counter
from dataclasses import dataclass, replace

from tfcharparse.models.representations import Representation, Resources
from tfcharparse.models.representations.transformer import XLM_R
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.treebank.tokens import composed


@dataclass(frozen=True, kw_only=True)
class Subwords(Representation):
    normalization = "NFC"  # or a piece could end between a letter and its accent
    tunable = ("subword_dropout",)

    subword_source: str = XLM_R
    subword_dim: int = 128
    max_subwords: int = 16_000
    last_subword: bool = True
    subword_dropout: float = 0.15

    @property
    def source(self) -> str:
        return self.subword_source

    def grown(self, known: Vocabularies, words: Counter[str], resources: Resources | None) -> Vocabularies:
        from tfcharparse.layers.vocabulary import fingerprints
        from tfcharparse.models.backbone import load_backbone
        from tfcharparse.models.pieces import choose_pieces, reduced
        from tfcharparse.models.words import spelled

        if known.pieces:
            return known
        backbone = load_backbone(self.subword_source)
        spellings = spelled(backbone.pieces.spellings, replace(known, normalization="NFC"))
        counts = {composed(word): count for word, count in words.items()}
        rows = choose_pieces(spellings, backbone.embeddings, counts, self.max_subwords)
        vectors = reduced(backbone.embeddings[list(rows.values())], self.subword_dim)
        return replace(known, pieces=fingerprints(list(rows)), piece_dim=vectors.shape[1], piece_vectors=vectors)

    def chain(self, known: Vocabularies) -> list:
        from tfcharparse.layers.subwords import SubwordVectors

        layer = SubwordVectors(known.pieces, known.piece_dim, self.subword_dropout, self.last_subword)
        if known.piece_vectors is not None:
            layer.set_vectors(known.piece_vectors)
        return [layer]


REPRESENTATION = Subwords
