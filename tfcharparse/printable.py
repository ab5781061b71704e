"""Showing a user's text without letting it act on the terminal."""

import unicodedata

_DIRECTION_OVERRIDES = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def visible(text: str) -> str:
    """Spells out the characters that would steer a terminal, turn a line around or break XML."""
    return "".join(ascii(c)[1:-1] if _steers(c) else c for c in text)


def visible_lines(text: str) -> str:
    """Like `visible`, but leaves the line breaks."""
    return "\n".join(map(visible, text.split("\n")))


def _steers(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
        or character in "\ufffe\uffff"
    )
