import ast
import re
from dataclasses import replace

import tfcharparse
from tests.helpers import ROOT, SMALL_FEEDFORWARD, assert_tree, cli, settings
from tfcharparse.models import representations, scorers
from tfcharparse.models.presets import PRESETS
from tfcharparse.storage.folder import load_model

SHAPE = """
from dataclasses import dataclass
from tfcharparse import layers
from tfcharparse.models.representations.lookup import Lookup

@dataclass(frozen=True, kw_only=True)
class Commonest(Lookup):
    commonest: int = 3

    def chain(self, known):
        return [layers.WordLookup(known.words[: self.commonest], 7)]

REPRESENTATION = Commonest
"""
SHALLOW = """
from tfcharparse.models.scorers.feedforward import FeedForwardScorer

class Shallow(FeedForwardScorer):
    template = ("s0", "s1", "b0", "s0.lc0")

SCORER = Shallow
"""


def imported_packages(path):
    """Wherever the import stands, in a function too, and in whichever form."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
        for name in names:
            whole = f"{node.module}.{name}" if isinstance(node, ast.ImportFrom) else name
            if whole.startswith("tfcharparse."):
                yield whole.split(".")[1]


def test_packages_import_only_from_those_above_them_in_the_manual():
    first_section = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("##")[0]
    order = re.findall(r"^\| `(\w+)` \|", first_section, re.M)
    assert sorted(order) == sorted(path.parent.name for path in ROOT.glob("tfcharparse/*/__init__.py"))
    for place, package in enumerate(order):
        for path in (ROOT / "tfcharparse" / package).rglob("*.py"):
            assert not set(imported_packages(path)) & set(order[place + 1 :]), path


def test_a_representation_or_a_scorer_is_one_file_and_one_preset(toy_files, gold, tmp_path, monkeypatch):
    for package, source in ((representations, SHAPE), (scorers, SHALLOW)):
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "new.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setitem(PRESETS, "new", replace(PRESETS["yu2017-word"], scorer="new"))
    options = ["--preset", "new", *settings(**SMALL_FEEDFORWARD, representations="new", commonest=2, steps=2)]
    assert cli("train", *toy_files, *options, "--output", tmp_path / "model") == 0
    scorer = load_model(tmp_path / "model").scorer
    assert scorer.words.chains["new"][0].embeddings.shape == (1 + 2, 7)
    assert scorer.hidden[0].kernel.shape[0] == 4 * SMALL_FEEDFORWARD["token_dim"]
    assert_tree(tfcharparse.load(tmp_path / "model").parse(gold)[0])
