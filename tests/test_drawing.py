import random
from xml.etree import ElementTree

import pytest

from tests.helpers import cli, random_tree, random_word, tree_sentence
from tfcharparse import Sentence, Word, write_conll

SVG = "{http://www.w3.org/2000/svg}"


def sentence(forms, heads=None):
    words = tree_sentence(heads or [0, *range(1, len(forms))])
    return Sentence([word._replace(form=form) for word, form in zip(words, forms, strict=True)])


@pytest.fixture
def view(tmp_path):
    def view(sentences, suffix, *options):
        write_conll(sentences, tmp_path / "in", confidence=True)
        assert cli("view", tmp_path / "in", "-o", tmp_path / f"out.{suffix}", *options) == 0
        return (tmp_path / f"out.{suffix}").read_text(encoding="utf-8")

    return view


def test_the_terminal_drawing_marks_doubtful_and_wrong_arcs(view, tmp_path):
    write_conll([tree_sentence([2, 0, 2, 2])], tmp_path / "gold")
    system = tree_sentence([3, 0, 2, 2])
    system.words[3] = system[3]._replace(confidence=0.25)
    assert view([system], "txt", "--gold", tmp_path / "gold").splitlines() == [
        "    ┌─ 1 dep  X w1  ✗ gold: dep of 2",
        "──┬─── 2 root X w2",
        "  ├─┴─ 3 dep  X w3",
        "  └─── 4 dep  X w4  ? 0.25",
        "",
    ]
    groups = ElementTree.fromstring(view([system], "svg", "--gold", tmp_path / "gold")).iter(f"{SVG}g")
    marks = [(group.get("fill") == "#cc2222", "stroke-dasharray" in group[1].attrib) for group in groups]
    assert marks == [(True, False), (False, False), (False, False), (False, True)]


def test_the_terminal_drawing_can_be_read_back(view):
    generator = random.Random(0)
    forests = [random_tree(generator, generator.randint(1, 9)) for _ in range(200)]
    for heads, drawing in zip(forests, view(map(tree_sentence, forests), "txt").split("\n\n"), strict=False):
        rows = drawing.split("\n")
        for row, head in enumerate(heads):
            column = min(place for place, box in enumerate(rows[row]) if box in "┌├└─")
            joints = []
            for step, through in ((-1, "└├┴┼"), (1, "┌├┬┼")):
                place = row
                while rows[place][column] in through or (place != row and rows[place][column] in "│─"):
                    place += step
                    joints += [place + 1] * (rows[place][column] in "┬┴┼")
            assert joints == ([head] if head else [])


def test_words_stay_words(view):
    generator = random.Random(0)
    hostile = ["<script>alert(1)</script>", '"&amp;', "\x1b[2J", "\u202eabc", "\ufffe"]
    odd = [word.replace("\t", " ").replace("\n", " ") for word in (random_word(generator) for _ in range(50))]
    tree = Sentence([word._replace(label=word.form, upos=word.form) for word in sentence(hostile + odd)])
    texts = [element.text for element in ElementTree.fromstring(view([tree], "svg")).iter(f"{SVG}text")]
    assert texts[1:15:3] == [*hostile[:2], "\\x1b[2J", "\\u202eabc", "\\ufffe"]
    for page in (view([tree], "html"), tree._repr_html_()):
        assert "&lt;script&gt;" in page
        assert "<script" not in page
    assert not {"\x1b", "\u202e", "\x00"} & set(view([tree], "txt"))


def test_right_to_left_text_runs_leftwards_and_wide_words_get_room(view):
    def places(forms):
        elements = ElementTree.fromstring(view([sentence(forms)], "svg")).iter(f"{SVG}text")
        return [int(element.get("x")) for element in elements if element.text in forms]

    hebrew, chinese = places(["הכלב", "נובח", "."]), places(["中华人民共和国", "图书馆管理员们"])
    assert hebrew == sorted(hebrew, reverse=True)
    assert chinese[1] - chinese[0] > 7 * 16


def test_results_draw_themselves_in_jupyter(text_parser):
    html = text_parser.parse([["az", "ebok"]] * 23)._repr_html_()
    assert (html.count("<svg"), "and 3 more" in html) == (20, True)
    assert Sentence([Word(1, "unparsed")])._repr_html_() is None


def test_what_cannot_be_drawn_is_one_line(tmp_path, capfd):
    for heads, message in (([2, 1], "word 1 is on a cycle"), ([0] * 1001, "too many to draw")):
        write_conll([tree_sentence(heads)], tmp_path / "in")
        assert cli("view", tmp_path / "in", "-o", tmp_path / "out.html") == 1
        assert message in capfd.readouterr().err
    assert cli("view", tmp_path / "in", "-o", tmp_path / "in") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
