"""Documents of any size, through a signature that takes pieces. Imports no TensorFlow."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tfcharparse.pipes import PAUSE
from tfcharparse.treebank.sentence import Sentence
from tfcharparse.treebank.word import NO_SPACE, Word, as_word

PIECE = 50_000  # characters
PROBE = 1500  # characters that are parsed to find a sentence's start
NEW_PARAGRAPH = (0, "# newpar")
_LINE_BREAK = r"(?:\n|\r(?!\n))"
_BLANK_LINE = re.compile(rf"{_LINE_BREAK}(?:[^\S\r\n]|\ufeff|\r(?=\n))*{_LINE_BREAK}")
_LINE_END, _SPACE = re.compile(_LINE_BREAK), re.compile(r"\s")
_CONTENT = re.compile(r"[^\s\ufeff]")
_FULL_STOPS = tuple(".!?…。！？؟۔।॥։።")
_CLOSERS = "\"')]}»«”“’‘›）」』 \t"


class Piece(NamedTuple):
    text: str
    offset: int = 0
    starts_paragraph: bool = True
    space_after: bool = True
    before_pause: bool = False  # whoever sent it waits for the answer


def cut(chunks: Iterable[str], by_line: bool, parse: Callable[[str], Sequence[Sentence]]) -> Iterator[Piece]:
    """Yields at least one piece of the text that `chunks` make up, cut between paragraphs where it can be.

    A longer paragraph is cut where `parse`, given a little of it, starts a sentence. For each chunk that is PAUSE
    there is a piece, which may be empty, of the sentences that are complete.
    """
    waiting: list[str] = []
    size = 0
    place = _Place()
    for chunk in chunks:
        waiting.append(chunk)
        size += len(chunk)
        if size <= PIECE + 1 and chunk is not PAUSE:
            continue
        text, start = "".join(waiting), 0
        while len(text) - start > PIECE + 1:
            window = text[start : start + PIECE + 1]
            part = window[: _cut_point(window, by_line, parse)]
            space_after = not _CONTENT.fullmatch(part[-1]) or not _CONTENT.match(window, len(part))
            yield place.piece(part)._replace(space_after=space_after)
            place, start = place.after(part), start + len(part)
        if chunk is PAUSE:
            part = _complete_part(text[start:], by_line)
            yield place.piece(part)._replace(before_pause=True)
            place, start = place.after(part), start + len(part)
        waiting, size = [text[start:]], len(text) - start
    yield place.piece("".join(waiting))


def divided(piece: Piece, size: int, by_line: bool) -> Iterator[Piece]:
    """Cuts a piece at the first end of a paragraph after each `size` characters."""
    rest, place = piece, _Place(piece.offset, "\n\n" if piece.starts_paragraph else "")
    while (found := (_LINE_END if by_line else _BLANK_LINE).search(rest.text, size)) and found.end() < len(rest.text):
        part = rest.text[: found.end()]
        yield Piece(part, rest.offset, rest.starts_paragraph)
        place = place.after(part)
        rest = place.piece(rest.text[len(part) :])._replace(space_after=piece.space_after)
    yield rest


class _Place(NamedTuple):
    """Where in a document the next piece starts."""

    offset: int = 0
    gap: str = "\n\n"  # what stands for the white space since the last token

    def piece(self, text: str) -> Piece:
        content = _CONTENT.search(text)
        space_before = self.gap + text[: content.start() if content else 0]
        return Piece(text, self.offset, starts_paragraph=bool(_BLANK_LINE.search(space_before)))

    def after(self, text: str) -> "_Place":
        content = _CONTENT.search(text[::-1])
        space = text[len(text) - content.start() :] if content else self.gap + text
        return _Place(self.offset + len(text), "\n" * len(_LINE_END.findall(space)[:2]))


def _complete_part(text: str, by_line: bool) -> str:
    """What can be answered at a pause. A line that stops in the middle of a sentence may have been wrapped."""
    if text.endswith("\n") and text.rstrip().rstrip(_CLOSERS).endswith(_FULL_STOPS):
        return text
    return text[: max((m.end() for m in (_LINE_END if by_line else _BLANK_LINE).finditer(text)), default=0)]


def _cut_point(window: str, by_line: bool, parse: Callable[[str], Sequence[Sentence]]) -> int:
    # The last character is there to show whether a carriage return has a line feed.
    if ends := [m.end() for m in (_LINE_END if by_line else _BLANK_LINE).finditer(window) if m.end() <= PIECE]:
        return ends[-1]
    start = PIECE - PROBE
    if len(sentences := parse(window[start:PIECE])) > 2:
        return start + (sentences[len(sentences) // 2][0].start or 0)
    return max((m.start() for m in _SPACE.finditer(window, 1, PIECE) if m[0] != "\n"), default=PIECE)


def read_piece(piece: Piece, conllu: bytes, confidence: bytes) -> list[Sentence]:
    """The signature's answer as sentences, with each word's place in the document.

    The graph's CoNLL-U needs no checks, and this one pass takes half the time of going through `read_sentences`.
    """
    chances = map(float, confidence.split())
    sentences = []
    start = end = piece.offset
    for block in conllu.decode().split("\n\n")[:-1]:
        words: list[Word] = []
        other_lines = []
        covered = 0  # the last word that lies in a multiword token
        for line in block.split("\n"):
            if line[0] == "#":
                other_lines.append((len(words), line))
                continue
            index, form, lemma, upos, xpos, feats, head, label, deps, misc = line.split("\t")
            if len(words) >= covered:  # the line starts a token
                start = piece.offset + piece.text.find(form, end - piece.offset)
                end = start + len(form)
            if "-" in index:
                covered = int(index.partition("-")[2])
                other_lines.append((len(words), line))
                continue
            cells = (int(index), form, lemma, upos, xpos, feats, int(head), label, deps, misc)
            words.append(as_word((*cells, next(chances), start, end)))
        sentences.append(Sentence(words, other_lines))
    if sentences and not piece.starts_paragraph:
        sentences[0].other_lines = sentences[0].other_lines[1:]
    if sentences and not piece.space_after:
        _close_up(sentences[-1])
    return sentences


def _close_up(sentence: Sentence) -> None:
    """Marks that no space follows the last token."""
    if sentence.tokens()[-1].size == 1:
        sentence.words[-1] = sentence.words[-1]._replace(misc=NO_SPACE)
    else:
        *others, (position, line) = sentence.other_lines
        sentence.other_lines = [*others, (position, line[:-1] + NO_SPACE)]


def numbered(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Counts `sent_id` from 1, across pieces."""
    for number, sentence in enumerate(sentences, 1):
        lines = list(sentence.other_lines)
        lines[lines[0] == NEW_PARAGRAPH] = (0, f"# sent_id = {number}")
        sentence.other_lines = lines
        yield sentence
