import re
import sys

import tfcharparse
from tests.helpers import ROOT, SMALL_FEEDFORWARD, assert_tree, cli, settings
from tfcharparse.models import representations, scorers
from tfcharparse.models.config import FeedForwardConfig
from tfcharparse.models.presets import PRESETS

SHAPE = """
from tfcharparse import layers
def chain(config, known):
    return [layers.WordLookup(known.words[:3], 7)]
"""
SHALLOW = """
from tfcharparse.models.scorers import feedforward
class Model(feedforward.Model):
    template = ("s0", "s1", "b0", "s0.lc0")
"""


def test_packages_import_only_from_those_above_them_in_the_manual():
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.M)
    assert sorted(order) == sorted(path.parent.name for path in ROOT.glob("tfcharparse/*/__init__.py"))
    for place, package in enumerate(order):
        for path in (ROOT / "tfcharparse" / package).rglob("*.py"):
            imported = set(re.findall(r"^from tfcharparse\.(\w+)", path.read_text(encoding="utf-8"), re.M))
            assert not imported & set(order[place + 1 :]), path


def test_a_representation_or_a_scorer_is_one_file_and_one_preset(toy_files, gold, tmp_path, monkeypatch):
    for package, source in ((representations, SHAPE), (scorers, SHALLOW)):
        (folder := tmp_path / package.__name__).mkdir()
        (folder / "new.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    changes = {"scorer": "new", "representations": ("new",)}
    monkeypatch.setitem(PRESETS, "new", FeedForwardConfig(**{**vars(PRESETS["yu2017-word"]), **changes}))
    options = ["--preset", "new", *settings(**SMALL_FEEDFORWARD, steps=2)]
    assert cli("train", *toy_files, *options, "--output", tmp_path / "model") == 0
    assert f"{scorers.__name__}.new" in sys.modules
    assert_tree(tfcharparse.load(tmp_path / "model").parse(gold)[0])
