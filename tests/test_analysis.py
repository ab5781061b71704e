import json
import random
from types import SimpleNamespace

import pytest

from tests.helpers import all_trees, cli, tree_sentence
from tfcharparse import write_conll
from tfcharparse.analysis.vocabulary import MASK, Vocabulary, masked, unknown
from tfcharparse.treebank.trees import non_projective


@pytest.fixture
def analyze(tmp_path, capfd):
    """Each list among the arguments is a file of trees, given by their heads."""

    def analyze(*arguments, plot=True):
        paths = [tmp_path / str(i) if isinstance(a, list) else a for i, a in enumerate(arguments)]
        for path, argument in zip(paths, arguments, strict=True):
            if isinstance(argument, list):
                write_conll(map(tree_sentence, argument), path)
        capfd.readouterr()
        assert cli("analyze", *paths, "--json", *["--plot", tmp_path / "plot.png"] * plot) == 0
        assert not plot or (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
        return json.loads(capfd.readouterr().out)

    return analyze


def test_an_arc_is_oov_if_either_end_is(analyze):
    table = analyze("oov", [[0, 1, 4, 1, 2]], [[0, 1, 4, 2, 2]], [[0, 3, 1, 3, 2]], "--train", [[0, 1, 1]])["oov"]
    assert [(row["arcs"], row["count"]) for row in table] == [("IV", 2), ("OOV", 3), ("all", 5)]
    assert [row[name] for row in table[:2] for name in ("LAS", "gain")] == pytest.approx([100, 50, 200 / 3, 100 / 3])


def test_errors_by_kind(analyze, tmp_path, capfd):
    tables = analyze("errors", [[3, 0, 2, 2]], [[2, 0, 2, 2]])
    assert tables["label"][0] == {"label": "dep", "gold": 3, "system": 3, "precision": 200 / 3, "recall": 200 / 3}
    assert [tuple(row.values()) for row in tables["length"][1:3]] == [("1", 1, 2, 50, 100), ("2", 2, 1, 100, 50)]
    assert tuple(tables["arc"][1].values()) == ("non-projective", 1, 0, None, 0)
    assert cli("analyze", "errors", tmp_path / "1", tmp_path / "2") == 0
    assert "non-projective     1       0          -    0.00\n" in capfd.readouterr().out


def test_non_projectivity_by_its_definition():
    def dominates(head, word, heads):
        return word == head or (word != 0 and dominates(head, heads[word - 1], heads))

    for heads in all_trees(5):
        spans = {word: (head, range(min(word, head), max(word, head))) for word, head in enumerate(heads, 1)}
        expected = {word for word, (head, span) in spans.items() if not all(dominates(head, w, heads) for w in span)}
        assert non_projective(heads) == expected


def test_the_bootstrap_tells_a_gain_from_noise(analyze):
    generator, right, wrong = random.Random(0), [0, 1], [2, 0]
    good, also_good, bad = (generator.choices([right, wrong], [p, 1 - p], k=300) for p in (0.8, 0.8, 0.6))
    clear, noise, same = (
        analyze("compare", [right] * 300, good, b, plot=False)["compare"][1] for b in (bad, also_good, good)
    )
    assert clear["gain"] == pytest.approx((good.count(right) - bad.count(right)) / 3)
    assert clear["p"] < 0.001 < 0.05 < noise["p"] < same["p"] == 1
    assert noise["low"] < 0 < clear["low"] < clear["gain"] < clear["high"]


def test_masking_shows_that_the_toy_language_needs_its_suffixes(analyze, toy, bilstm_model):
    assert [masked(word, "♣b♣").replace(MASK, "-") for word in ("a", "ab", "abcdef", "abce\u0301")] == [
        "a",
        "--",
        "--cd--",
        "-bc-",
    ]
    change = {row["words"]: row["change"] for row in analyze("mask", toy / "test.conllu", bilstm_model)["mask"]}
    assert change["abc"] == 0
    assert change["ab♣"] < change["♣bc"] - 10


def test_replacing_unknown_words_costs_accuracy(analyze, toy, bilstm_model):
    *groups, overall = analyze("unknown", toy / "test.conllu", bilstm_model, "--train", toy / "train.conllu")["unknown"]
    assert sum(row["count"] for row in groups) == overall["count"] == 60
    assert overall["change"] < -10
    assert overall["LAS"] == analyze("oov", toy / "test.conllu", bilstm_model, "--train", [[0]])["oov"][2]["LAS"]


def test_an_unknown_word_is_parsed_as_the_string_unk():
    seen = []

    def parse(sentences):
        seen.append(list(sentences))
        return seen[-1]

    unknown([tree_sentence([0, 1, 1])], SimpleNamespace(parse=parse), Vocabulary([tree_sentence([0, 1])]), "eval07")
    assert [list(parsed[0].forms) for parsed in seen] == [["w1", "w2", "w3"], ["w1", "w2", "UNK"]]


def test_word_vectors_group_by_suffix(analyze, toy, bilstm_model):
    rows = analyze("neighbours", toy / "test.conllu", bilstm_model, "hulmik", "--count", 5, plot=False)["neighbours"]
    assert [row["tag"] for row in rows] == ["VERB"] * 5
    points = analyze("vectors", toy / "test.conllu", bilstm_model, "--count", 100)["map"]

    def nearest(p):
        return min((q for q in points if q is not p), key=lambda q: (q["x"] - p["x"]) ** 2 + (q["y"] - p["y"]) ** 2)

    assert sum(nearest(point)["tag"] == point["tag"] for point in points) > 85
