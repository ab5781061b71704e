"""Ballesteros, Dyer & Smith's BiLSTM over characters."""

from dataclasses import dataclass

from tfcharparse.models.representations._characters import Characters
from tfcharparse.models.vocabularies import Vocabularies


@dataclass(frozen=True, kw_only=True)
class CharacterPeepholeLSTM(Characters):
    char_lstm_units: int = 128

    def chain(self, known: Vocabularies) -> list:
        from tfcharparse import layers

        padding = self.padding(known)
        return [padding, layers.PeepholeCharBiLSTM(len(padding.vocabulary), self.char_dim, self.char_lstm_units)]


REPRESENTATION = CharacterPeepholeLSTM
