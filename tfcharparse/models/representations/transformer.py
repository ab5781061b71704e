"""A frozen transformer's vectors, which see the whole sentence."""

from dataclasses import dataclass

from tfcharparse.models.representations import Representation, SentenceEncoder


@dataclass(frozen=True, kw_only=True)
class Transformer(Representation):
    is_contextual = True

    transformer: str = "hf://FacebookAI/xlm-roberta-base"
    transformer_layers: int = 8

    def encoder(self) -> SentenceEncoder:
        from tfcharparse.models.transformer import FrozenTransformer

        return FrozenTransformer(self.transformer, self.transformer_layers)


REPRESENTATION = Transformer
