"""Named choices of word representation, scorer and transition system. Imports no TensorFlow."""

from dataclasses import replace

from tfcharparse.models.config import BiLSTMConfig, Config, FeedForwardConfig

_DEFAULT = BiLSTMConfig(
    oracle="swap_lazy",
    representations=("char_cnn", "lookup"),
    normalization="NFD",
    word_dim=64,
    word_dropout=0.25,
    max_words=20_000,
    lowercase=True,
    char_min_count=1,
    char_dropout=0.05,
    kernel_widths=(3, 5),
    kernel_channels=80,
    optimizer="adamw",
    learning_rate=0.008,
    weight_decay=0.2,
    clip_norm=2.0,
    average=0.0,
    dropout=0.3,
    recombination=0.4,
)

# Appendix C of Yu & Vu.
_YU_VU = FeedForwardConfig(
    oracle="attardi",
    representations=("lookup",),
    normalization="NFC",
    word_dim=256,
    char_min_count=6,
    kernel_widths=(3, 5, 7, 9),
    kernel_channels=64,
    optimizer="sgd",
    learning_rate=0.1,
    weight_decay=1e-4,
    clip_norm=10.0,
    average=0.9999,
    dropout=0.1,
    steps=100_000,
    check_every=2000,
    patience=3,
)

PRESETS: dict[str, Config] = {
    "default": _DEFAULT,
    "fast": replace(_DEFAULT, kernel_channels=64, token_dim=96, lstm_units=64, hidden_dim=64, head_dim=32, dropout=0.2),
    "accurate": replace(
        _DEFAULT,
        transformer="hf://FacebookAI/xlm-roberta-base",
        token_dim=256,
        lstm_units=128,
        hidden_dim=128,
        label_dim=128,
        learning_rate=0.004,
        dropout=0.33,
        recombination=0.0,
        effort=9.0,
    ),
    "yu2017-word": _YU_VU,
    "yu2017-w2v": replace(_YU_VU, representations=("pretrained",)),
    "yu2017-lstm": replace(_YU_VU, representations=("char_bilstm",)),
    "yu2017-cnn": replace(_YU_VU, representations=("char_cnn",)),
    "yu2017-lstm-word": replace(_YU_VU, representations=("char_bilstm", "lookup")),
    "yu2017-cnn-word": replace(_YU_VU, representations=("char_cnn", "lookup")),
    "yu2017-lstm-w2v": replace(_YU_VU, representations=("char_bilstm", "pretrained")),
    "yu2017-cnn-w2v": replace(_YU_VU, representations=("char_cnn", "pretrained")),
}
