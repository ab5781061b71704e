"""A frozen transformer's vectors, which see the whole sentence."""

from dataclasses import dataclass

from tfcharparse.models.representations import Representation, SentenceEncoder

XLM_R = "hf://FacebookAI/xlm-roberta-base"


@dataclass(frozen=True, kw_only=True)
class Transformer(Representation):
    is_contextual = True

    transformer: str = XLM_R
    transformer_layers: int = 8

    @property
    def source(self) -> str:
        return self.transformer

    def encoder(self) -> SentenceEncoder:
        from tfcharparse.models.backbone import load_backbone
        from tfcharparse.models.transformer import FrozenTransformer

        return FrozenTransformer(load_backbone(self.transformer), self.transformer_layers)


REPRESENTATION = Transformer
