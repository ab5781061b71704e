"""Keras layers for batches of sentences; see docs/layers.md. The parser's other layers are in their modules."""

from tfcharparse.layers.bilstm import SentenceBiLSTM
from tfcharparse.layers.char_bilstm import CharBiLSTM
from tfcharparse.layers.char_cnn import CharCNN
from tfcharparse.layers.character_padding import CharacterPadding
from tfcharparse.layers.dropout import HashDropout
from tfcharparse.layers.lookup import WordLookup
from tfcharparse.layers.normalization import UnicodeNormalization
from tfcharparse.layers.peephole_char_bilstm import PeepholeCharBiLSTM
from tfcharparse.layers.pretrained import PretrainedLookup

__all__ = [
    "CharBiLSTM",
    "CharCNN",
    "CharacterPadding",
    "HashDropout",
    "PeepholeCharBiLSTM",
    "PretrainedLookup",
    "SentenceBiLSTM",
    "UnicodeNormalization",
    "WordLookup",
]
