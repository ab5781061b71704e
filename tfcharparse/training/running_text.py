"""Running text to train a tokenizer on, put together from a treebank's tokens."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from tfcharparse.data.example import UNKNOWN, Example
from tfcharparse.data.variants import recased, without_accents
from tfcharparse.text.characters import CLOSING, DASH, OPENING, STOP, UNSPACED, kind_of, last_kind, run_together
from tfcharparse.text.tokenizer import IS_MULTIWORD, SENTENCE_ENDS, TOKEN_ENDS

PARAGRAPH_BREAKS = 0.1  # the share of sentences that end one
RUN_ONS = 0.02  # the share that has no space after its stop
CARELESS = 0.2  # the share that is written in one of these manners:
MANNERS = ("capitals", "lower", "no accents", "other stop", "no spaces", "no spaces", "pauses")
APOSTROPHES = "'’"


class GoldToken(NamedTuple):
    form: str
    words: tuple[str, ...]
    space_after: bool
    upos: str = UNKNOWN  # of its first word


def tokens_of(example: Example) -> list[GoldToken]:
    """Tokens that run together within a word or a number, such as do and n't, become one multiword token."""
    tokens: list[GoldToken] = []
    ends = accumulate(example.token_sizes)
    for form, size, end, space in zip(example.tokens, example.token_sizes, ends, example.spaces, strict=True):
        token = GoldToken(form.strip() or form, tuple(example.words[end - size : end]), space, example.upos[end - size])
        if tokens and not tokens[-1].space_after and run_together(last_kind(tokens[-1].form), kind_of(form[0])):
            before = tokens.pop()
            token = GoldToken(before.form + token.form, before.words + token.words, space, before.upos)
        tokens.append(token)
    return tokens


def with_usual_spacing(tokens: Sequence[GoldToken], random: Random) -> list[GoldToken]:
    """For a treebank that does not record spaces. Where typography varies, so does the result."""
    spaced, quoted = [], False
    for token, following in pairwise(tokens):
        left, right = last_kind(token.form), kind_of(following.form[0])
        quoted ^= token.form == '"'
        opens = left == OPENING or (token.form == '"' and quoted)
        closes = right in (CLOSING, STOP) or (following.form == '"' and quoted)
        clitic = (token.form[-1] in APOSTROPHES and len(token.form) > 1) or (
            (following.form[0] in APOSTROPHES or right == DASH) and following.form[-1].isalpha()
        )
        chance = 0.05 if opens or closes or clitic else 0.6 if {token.form, following.form} & {"-", "/", "%"} else 1.0
        if UNSPACED in (left, right):
            chance = 0.0 if left == right else 0.05
        spaced.append(token._replace(space_after=run_together(left, right) or random.random() < chance))
    return [*spaced, tokens[-1]._replace(space_after=UNSPACED not in (last_kind(token.form) for token in tokens))]


def carelessly(tokens: Sequence[GoldToken], dotless_i: bool, random: Random) -> Sequence[GoldToken]:
    """Now and then, the sentence as people write it and treebanks seldom have it."""
    if random.random() > CARELESS:
        return tokens
    tokens, manner = list(tokens), random.choice(MANNERS)
    if manner in ("capitals", "lower"):
        return [token._replace(form=recased(token.form, manner, dotless_i)) for token in tokens]
    if manner == "no accents":
        return [token._replace(form=without_accents(token.form)) for token in tokens]
    if manner == "other stop" and tokens[-1].form == ".":
        stop = random.choice("!?")
        return [*tokens[:-1], tokens[-1]._replace(form=stop, words=(stop,))]
    for place, (token, following) in enumerate(pairwise(tokens)):
        if manner == "no spaces" and token.form in tuple(",;:!?()") and following.form[0].isalpha():
            tokens[place] = token._replace(space_after=False)
        if manner == "pauses" and token.form == "," and following.form[0].islower():
            tokens[place] = GoldToken("...", ("...",), random.random() < 0.5)
    return tokens


def running_text(
    sentences: Sequence[Sequence[GoldToken]], classes: Mapping[str, int], random: Random
) -> dict[str, np.ndarray]:
    """A batch for `TokenizerTrainer.gradients`. `classes` numbers the parts of speech, from 1."""
    parts, ends, labels, tags, length = [], [], [], [], 0
    for tokens in sentences:
        chance = random.random()
        is_run_on = chance > 1 - RUN_ONS and tokens[-1].form in (".", "!", "?")
        for token in [*tokens[:-1], tokens[-1]._replace(space_after=False)] if is_run_on else tokens:
            parts += [token.form, " " * token.space_after]
            ends.append(length + len(token.form) - 1)
            labels.append(1 << TOKEN_ENDS | (len(token.words) > 1) << IS_MULTIWORD)
            tags.append(classes.get(token.upos, 0))
            length += len(token.form) + token.space_after
        labels[-1] |= 1 << SENTENCE_ENDS
        spaced = not is_run_on and (chance < 0.5 or any(token.space_after for token in tokens))
        parts.append("\n\n" if chance < PARAGRAPH_BREAKS else " " * spaced)
        length += len(parts[-1])
    by_character = np.zeros((2, length), np.int32)
    by_character[:, ends] = labels, tags
    return {"text": np.array(["".join(parts)], object), "labels": by_character[0], "classes": by_character[1]}
