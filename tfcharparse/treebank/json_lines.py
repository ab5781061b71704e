"""Sentences as JSON Lines."""

import json

from tfcharparse.treebank.sentence import Sentence

# JSON allows these in a string, but some readers of lines break at them.
_LINE_BREAKS = ("\x85", "\u2028", "\u2029")


def json_line(sentence: Sentence) -> str:
    words = sentence.to_records()
    for word in words:
        if word["confidence"] is not None:
            word["confidence"] = round(word["confidence"], 3)
    multiword_tokens, first = [], 1
    for token in sentence.tokens():
        if token.size > 1:
            last = first + token.size - 1
            multiword_tokens.append(
                {"first": first, "last": last, "form": token.form, "space_after": token.space_after}
            )
        first += token.size
    content = {"sent_id": sentence.sent_id, "text": sentence.text, "words": words, "multiword_tokens": multiword_tokens}
    line = json.dumps(content, ensure_ascii=False)
    for character in _LINE_BREAKS:
        line = line.replace(character, f"\\u{ord(character):04x}")
    return line + "\n"
