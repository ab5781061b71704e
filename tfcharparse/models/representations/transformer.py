"""A frozen transformer's vectors, which see the whole sentence."""

import math
from dataclasses import dataclass

from tfcharparse.models.representations import Representation, SentenceEncoder

XLM_R = "hf://FacebookAI/xlm-roberta-base"
XLM_R_LARGE = "hf://FacebookAI/xlm-roberta-large"


@dataclass(frozen=True, kw_only=True)
class Transformer(Representation):
    is_contextual = True

    transformer: str = XLM_R
    transformer_layers: int = 0  # 0 for the lower two thirds, which know most about syntax

    @property
    def source(self) -> str:
        return self.transformer

    def encoder(self) -> SentenceEncoder:
        from tfcharparse.models.backbone import load_backbone
        from tfcharparse.models.transformer import FrozenTransformer

        backbone = load_backbone(self.transformer)
        return FrozenTransformer(backbone, self.transformer_layers or math.ceil(2 * len(backbone.layers) / 3))


REPRESENTATION = Transformer
