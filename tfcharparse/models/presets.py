"""Named choices of word representation, scorer and transition system. Imports no TensorFlow."""

from dataclasses import replace

from tfcharparse.models.config import BiLSTMConfig, Config, EnsembleConfig, FeedForwardConfig, StackLSTMConfig
from tfcharparse.models.representations.char_bilstm import CharacterLSTM
from tfcharparse.models.representations.char_cnn import CharacterCNN
from tfcharparse.models.representations.char_peephole import CharacterPeepholeLSTM
from tfcharparse.models.representations.lookup import Lookup
from tfcharparse.models.representations.pretrained import Pretrained
from tfcharparse.models.representations.transformer import XLM_R, XLM_R_LARGE, Transformer

_CHARACTERS = CharacterCNN(char_dropout=0.05, kernel_widths=(3, 5), kernel_channels=80)
_WORDS = Lookup(word_dim=64, word_dropout=0.35, max_words=20_000)
_DEFAULT = BiLSTMConfig(
    oracle="swap_lazy",
    representations=(_CHARACTERS, _WORDS),
    normalization="NFD",
    folding=True,
    fold_case=True,
    optimizer="adamw",
    learning_rate=0.008,
    weight_decay=0.2,
    clip_norm=2.0,
    average=0.0,
    dropout=0.2,
    weight_dropout=0.25,
    label_smoothing=0.1,
    neighbour_weight=0.3,
    consistency=0.5,
    tag_weight=2.0,
    recombination=0.4,
    variants=0.15,
    tokenizer=True,
    lemmatizer=True,
)
# A student has fifty times the data, so it needs less regularisation.
FOR_STUDENTS = {
    "learning_rate": 0.006,
    "weight_decay": 0.05,
    "batch_words": 1536,
    "word_dropout": 0.25,
    "char_dropout": 0.02,
    "variants": 0.1,
    "consistency": 0.0,
    "weight_dropout": 0.15,
    "label_smoothing": 0.0,  # the teacher's probabilities do that
    "subword_dim": 64,  # a wheel has no room for more beside a student's large vocabulary
}
# A run's own teacher is `accurate` with these. The large transformer would take hours over a million words.
FOR_TEACHERS = {"transformer": XLM_R}
# Tags are learned long before trees are.
FOR_TAGGERS = {
    "effort": 8.0,
    "consistency": 0.0,
    # The taggers have been measured only without these parts and regularisers.
    "word_hidden_dim": 0,
    "lstm_norm": False,
    "tag_feedback": False,
    "weight_dropout": 0.0,
    "label_smoothing": 0.0,
    "neighbour_weight": 0.0,
}

# Appendix C of Yu & Vu.
_YU_VU = FeedForwardConfig(
    oracle="attardi",
    representations=(Lookup(),),
    normalization="NFC",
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
_CNN, _LSTM = CharacterCNN(char_min_count=6), CharacterLSTM(char_min_count=6)

# Ballesteros, Dyer & Smith update after each sentence, clip at 5, and take 1e-6 of each weight at a rate of 0.1.
# Batches learn less from the same sentences, and diverge if the clipping grows with them.
_BALLESTEROS = StackLSTMConfig(
    oracle="swap_eager",
    representations=(CharacterPeepholeLSTM(char_dim=100, char_length=128, char_lstm_units=50),),
    normalization="NFC",
    optimizer="plain_sgd",
    learning_rate=0.1,
    decay=0.08,
    weight_decay=1e-5,
    clip_norm=5.0,
    average=0.0,
    check_every=2500,
    patience=8,
    select_by="uas",
)
_BALLESTEROS_WORDS = replace(
    _BALLESTEROS, representations=(Lookup(word_dim=32, word_min_count=1),), singleton_dropout=0.2
)

PRESETS: dict[str, Config] = {
    "default": _DEFAULT,
    "fast": replace(
        _DEFAULT,
        representations=(replace(_CHARACTERS, kernel_channels=64), _WORDS),
        token_dim=96,
        lstm_units=64,
        hidden_dim=64,
        head_dim=32,
    ),
    "accurate": replace(
        EnsembleConfig(**{**vars(_DEFAULT), "scorer": "ensemble"}),
        representations=(_CHARACTERS, replace(_WORDS, word_dropout=0.25), Transformer(transformer=XLM_R_LARGE)),
        token_dim=256,
        lstm_units=128,
        hidden_dim=128,
        label_dim=128,
        head_dim=96,
        learning_rate=0.005,
        weight_decay=0.3,
        dropout=0.33,
        transformer_dropout=0.4,
        label_smoothing=0.0,  # with a transformer, it costs accuracy in FEATS and gains none in trees
        consistency=0.0,
        tag_weight=1.0,
        recombination=0.0,
        variants=0.08,
        effort=7.0,
    ),
    "yu2017-word": _YU_VU,
    "yu2017-w2v": replace(_YU_VU, representations=(Pretrained(),)),
    "yu2017-lstm": replace(_YU_VU, representations=(_LSTM,)),
    "yu2017-cnn": replace(_YU_VU, representations=(_CNN,)),
    "yu2017-lstm-word": replace(_YU_VU, representations=(_LSTM, Lookup())),
    "yu2017-cnn-word": replace(_YU_VU, representations=(_CNN, Lookup())),
    "yu2017-lstm-w2v": replace(_YU_VU, representations=(_LSTM, Pretrained())),
    "yu2017-cnn-w2v": replace(_YU_VU, representations=(_CNN, Pretrained())),
    "ballesteros2015-words": _BALLESTEROS_WORDS,
    "ballesteros2015-chars": _BALLESTEROS,
    "ballesteros2015-words-pos": replace(_BALLESTEROS_WORDS, tag_column="auto"),
    "ballesteros2015-chars-pos": replace(_BALLESTEROS, tag_column="auto"),
}
