"""The `tokens` format: a sentence a line, spaces between words, a no-break space inside one."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from tfcharparse.errors import InputError, OnInvalid, refuse
from tfcharparse.files import File, Unreadable, display_name, scan_lines
from tfcharparse.treebank.columns import COLUMNS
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


def read_tokens(path: File, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Yields a sentence for each line that is not blank."""
    return read_token_lines(scan_lines(path, encoding), display_name(path))


def read_token_lines(lines: Iterable[tuple[int, str]], name: str, on_invalid: OnInvalid = refuse) -> Iterator[Sentence]:
    for number, line in lines:
        if line.startswith("1\t") and line.count("\t") == len(COLUMNS) - 1:
            # Not for `on_invalid`: the file's other lines would pass for sentences.
            raise InputError(f"{name}:{number}: this is CoNLL, not a sentence a line; use --input conllu")
        forms = list(filter(None, line.replace("\t", " ").split(" ")))
        if NO_BREAK_SPACE in line:
            forms = [form.replace(NO_BREAK_SPACE, " ") for form in forms if form.strip(NO_BREAK_SPACE)]
        if isinstance(line, Unreadable):
            on_invalid(InputError(f"{name}:{number}: {line.reason}"))
        elif len(forms) > MAX_WORDS:
            on_invalid(InputError(f"{name}:{number}: the sentence has over {MAX_WORDS:,} words"))
        elif forms:
            yield Sentence(bare_words(forms), (), f"{name}:{number}")
