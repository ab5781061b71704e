"""Figures from Yu & Vu (2017), on SPMRL 2014 with predicted tags. A row has a value for each of `LANGUAGES`."""

from tfcharparse.data.spmrl import LANGUAGES

# Table 1, test LAS. Its two rows from Ballesteros et al. (2015) are taken to be their models with tags.
LAS = {
    "yu2017-word": (84.50, 77.87, 82.20, 85.35, 74.68, 76.17, 84.62, 80.71, 79.14),
    "yu2017-w2v": (85.11, 79.07, 82.73, 86.60, 74.55, 78.21, 85.30, 82.37, 79.67),
    "yu2017-lstm": (83.42, 82.97, 81.35, 85.34, 74.03, 83.06, 86.56, 80.13, 77.44),
    "yu2017-cnn": (84.65, 83.91, 82.41, 85.61, 74.23, 83.68, 86.99, 83.28, 80.00),
    "yu2017-lstm-word": (84.75, 83.43, 82.25, 85.56, 74.62, 83.43, 86.85, 82.30, 79.85),
    "yu2017-cnn-word": (84.58, 84.22, 81.79, 85.85, 74.79, 83.51, 87.21, 83.66, 80.52),
    "yu2017-lstm-w2v": (85.35, 83.94, 83.04, 86.38, 75.15, 83.30, 87.35, 83.00, 79.38),
    "yu2017-cnn-w2v": (85.67, 84.37, 83.09, 86.81, 74.95, 84.08, 87.72, 84.44, 80.35),
    "ballesteros2015-words-pos": (83.46, 73.56, 82.03, 84.62, 72.70, 69.31, 83.37, 79.83, 76.40),
    "ballesteros2015-chars-pos": (83.40, 78.61, 81.08, 84.49, 72.26, 76.34, 86.21, 78.24, 74.47),
}
# Table 2, dev LAS gained over yu2017-word.
GAINS = {
    "yu2017-cnn, IV": (0.12, 2.72, -0.44, 0.13, -0.35, 1.48, 1.30, 0.98, 1.39),
    "yu2017-cnn, OOV": (0.03, 5.78, 0.33, 0.10, -1.04, 5.04, 2.17, 2.34, 0.95),
    "yu2017-lstm, IV": (-0.58, 1.98, -0.55, -0.08, -1.23, 1.62, 1.12, -0.49, 0.21),
    "yu2017-lstm, OOV": (-0.32, 5.09, 0.12, -0.21, -1.99, 4.74, 1.51, 0.10, 0.38),
}
# Table 3, the change in yu2017-cnn's dev LAS.
MASKED = {
    "♣bc": (-1.23, -1.94, -1.35, -1.57, -0.79, -3.23, -1.22, -2.53, -1.54),
    "a♣c": (-3.47, -3.96, -2.39, -2.54, -1.24, -4.52, -3.21, -4.47, -4.19),
    "ab♣": (-1.52, -15.31, -0.72, -1.23, -0.26, -13.97, -10.22, -3.52, -2.61),
    "a♣♣": (-3.73, -19.29, -3.30, -3.49, -1.21, -17.89, -12.95, -6.22, -6.01),
    "♣b♣": (-3.02, -18.06, -2.60, -3.54, -1.42, -18.43, -11.69, -6.22, -3.85),
    "♣♣c": (-5.11, -7.90, -4.05, -4.86, -2.50, -9.75, -4.56, -6.71, -6.74),
}
_CODES = ("ar", "eu", "fr", "de", "he", "hu", "ko", "pl", "sv")


def column(treebank: str) -> int | None:
    """Of an SPMRL language such as "korean", or of a UD treebank such as "ko_gsd"."""
    names = LANGUAGES if treebank in LANGUAGES else _CODES
    name = treebank.partition("_")[0]
    return names.index(name) if name in names else None
