"""Yu & Vu's convolutions over characters."""

from dataclasses import dataclass

from tfcharparse.errors import InputError
from tfcharparse.models.representations._characters import Characters
from tfcharparse.models.vocabularies import Vocabularies


@dataclass(frozen=True, kw_only=True)
class CharacterCNN(Characters):
    kernel_widths: tuple[int, ...] = (3, 5, 7, 9)
    kernel_channels: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.char_length < max(self.kernel_widths):
            raise InputError("char_length must be at least the widest kernel")

    def chain(self, known: Vocabularies) -> list:
        from tfcharparse import layers

        padding = self.padding(known)
        return [
            padding,
            layers.CharCNN(len(padding.vocabulary), self.char_dim, self.kernel_widths, self.kernel_channels),
        ]


REPRESENTATION = CharacterCNN
