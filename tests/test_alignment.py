"""Scoring and drawing output whose words are not the gold ones."""

import io
import json
import random

import pytest
from udtools import udeval

from tests.helpers import SAMPLE, cli, random_tree, tree_sentence
from tfcharparse import InputError, Sentence, Sentences, Word, evaluate, read_conll, write_conll

OFFICIAL_NAMES = {
    "tokens_f1": "Tokens",
    "sentences_f1": "Sentences",
    "words_f1": "Words",
    "uas": "UAS",
    "las": "LAS",
    "upos": "UPOS",
    "xpos": "XPOS",
    "feats": "UFeats",
    "lemmas": "Lemmas",
}


def random_cuts(items, generator, chance):
    cuts = [0, *(i for i in range(1, len(items)) if generator.random() < chance), len(items)]
    return [items[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007


def random_sentence(tokens, generator, multiword_chance):
    """Few letters, so that the words of multiword tokens often match others."""
    forms, lines = [], []
    for token in tokens:
        if generator.random() < multiword_chance:
            words = generator.choices(["a", "A", "b", "ab"], k=generator.randint(2, 4))
            lines.append((len(forms), f"{len(forms) + 1}-{len(forms) + len(words)}\t{token}" + "\t_" * 8))
            forms += words
        else:
            forms.append(generator.choice([token, " ".join(token)]))
    cells = [["x", "y", "_"], ["X", "Y"], ["x", "y"], ["Case=Acc", "Case=Acc|Odd=Yes", "Case=Nom"]]
    words = [
        Word(i, form, *map(generator.choice, cells), head, generator.choice(["obl", "obl:loc", "det"]))
        for i, (form, head) in enumerate(zip(forms, random_tree(generator, len(forms)), strict=True), 1)
    ]
    return Sentence(words, lines)


def test_scores_equal_udevals_on_random_segmentations():
    generator = random.Random(0)
    for _ in range(400):
        text, chance = "".join(generator.choices("ab", k=generator.randint(12, 40))), generator.choice([0, 0.2, 0.6])
        same = [random_sentence(["a", "ab"], generator, chance)] * generator.randint(0, 1)
        sides = []
        for _ in range(2):
            sentences = random_cuts(random_cuts(text, generator, 0.65), generator, 0.2)
            sides.append(Sentences([*same, *(random_sentence(tokens, generator, chance) for tokens in sentences)]))
        ours = evaluate(*sides).as_dict()
        official = udeval.evaluate(*(udeval.load_conllu(io.StringIO(side.to_conllu()), "", {}) for side in sides))
        assert {name: ours[name] for name in OFFICIAL_NAMES} == pytest.approx(
            {name: 100 * official[theirs].f1 for name, theirs in OFFICIAL_NAMES.items()}
        )


def test_words_that_came_without_their_multiword_tokens_are_scored_one_for_one():
    gold = list(read_conll(SAMPLE))
    scores = evaluate(gold, [Sentence(sentence.words) for sentence in gold])
    assert (scores.las, scores.words_f1, scores.tokens_f1) == (100, 100, pytest.approx(100 * 2 * 13 / (14 + 15)))


def test_accents_may_be_composed_on_one_side_only():
    gold = [Sentence([Word(1, "é", head=0), Word(2, "a", head=1), Word(3, "b", head=1)])]
    assert evaluate(gold, [Sentence([Word(1, "e\u0301", head=0), Word(2, "ab", head=1)])]).uas == 40
    with pytest.raises(InputError, match="the gold one has 'ab' at sentence 1, the other has ended"):
        evaluate(gold, [Sentence(gold[0].words[:1])])


def test_a_column_that_the_gold_file_lacks_has_no_score(tmp_path, capfd):
    write_conll([tree_sentence([0, 1])], tmp_path / "gold")
    assert cli("evaluate", tmp_path / "gold", tmp_path / "gold") == 0
    table = dict(line.split() for line in capfd.readouterr().out.splitlines()[1:10])
    assert [name for name, figure in table.items() if figure == "-"] == ["XPOS", "FEATS", "LEMMAS"]
    assert table["UPOS"] == table["Words"] == "100.00"
    write_conll([Sentence([Word(1, "a", head=0)])], tmp_path / "gold")
    assert cli("evaluate", tmp_path / "gold", tmp_path / "gold", "--json") == 0
    scores = json.loads(capfd.readouterr().out)
    assert (scores["uas"], scores["las"], scores["upos"], scores["labels"]) == (100, None, None, {})


def test_view_marks_arcs_against_gold_words_that_differ(tmp_path, capfd):
    def sentence(forms, heads):
        return Sentence([word._replace(form=form) for word, form in zip(tree_sentence(heads), forms, strict=True)])

    write_conll([sentence("abcdef", [0, 1, 1, 1, 6, 1])], tmp_path / "gold")
    write_conll([sentence(["a", "bc"], [0, 1]), sentence("def", [0, 1, 1])], tmp_path / "system")
    assert cli("view", tmp_path / "system", "--gold", tmp_path / "gold") == 0
    marks = [line.partition("gold: ")[2] for line in capfd.readouterr().out.splitlines() if line]
    assert marks == ["", "no such word", 'dep of "a"', "dep of 3", 'dep of "a"']
