"""What the representations that read characters share."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tfcharparse.errors import InputError
from tfcharparse.models.representations import Representation, Resources
from tfcharparse.models.vocabularies import Vocabularies, extended, frequent

if TYPE_CHECKING:
    from tfcharparse.layers import CharacterPadding


@dataclass(frozen=True, kw_only=True)
class Characters(Representation):
    tunable = ("char_min_count", "char_dropout")

    char_dim: int = 32
    char_length: int = 32
    char_min_count: int = 1
    char_dropout: float = 0.0

    def __post_init__(self) -> None:
        if self.char_length < 5:
            raise InputError("char_length must be at least 5")

    def grown(self, known: Vocabularies, words: Counter[str], resources: Resources | None) -> Vocabularies:
        characters: Counter[str] = Counter()
        for word, count in words.items():
            for character in word:
                characters[character] += count
        return replace(known, alphabet=extended(known.alphabet, frequent(characters, self.char_min_count)))

    def padding(self, known: Vocabularies) -> "CharacterPadding":
        from tfcharparse.layers import CharacterPadding

        return CharacterPadding(known.alphabet, self.char_length, self.char_dropout)
