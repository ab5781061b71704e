"""One module a word representation, named as in `Config.representations`.

Each defines `chain(config, known)`: the layers that lead from string [words] to [words, features].
"""
