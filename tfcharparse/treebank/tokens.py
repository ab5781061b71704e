"""The `tokens` format: a sentence a line, spaces between words, a no-break space inside one."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from tfcharparse.errors import InputError
from tfcharparse.files import PathLike, display_name, read_lines
from tfcharparse.treebank.conll import COLUMNS
from tfcharparse.treebank.sentence import MAX_WORDS, Sentence, bare_words

SEPARATORS = " \t\r\n"
NO_BREAK_SPACE = "\u00a0"
_ESCAPES = str.maketrans(dict.fromkeys(SEPARATORS, NO_BREAK_SPACE))


def escape(word: str) -> str:
    """A word as models see it, in training and in serving."""
    return word.translate(_ESCAPES)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def join_tokens(words: Sequence[str]) -> str:
    line = " ".join(words)
    # Escaping word by word is slow and seldom needed.
    if line.count(" ") != len(words) - 1 or not line.isprintable():
        return " ".join(map(escape, words))
    return line


def read_tokens(path: PathLike, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Yields a sentence for each line that is not blank."""
    return read_token_lines(read_lines(path, encoding), display_name(path))


def read_token_lines(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Sentence]:
    for number, line in lines:
        if line.startswith("1\t") and line.count("\t") == len(COLUMNS) - 1:
            raise InputError(f"{name}:{number}: this is CoNLL, not a sentence a line; use --input conllu")
        forms = list(filter(None, line.replace("\t", " ").split(" ")))
        if NO_BREAK_SPACE in line:
            forms = [form.replace(NO_BREAK_SPACE, " ") for form in forms if form.strip(NO_BREAK_SPACE)]
        if len(forms) > MAX_WORDS:
            raise InputError(f"{name}:{number}: the sentence has over {MAX_WORDS:,} words")
        if forms:
            yield Sentence(bare_words(forms), (), f"{name}:{number}")
