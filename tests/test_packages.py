import json
import os
import shutil
import zipfile

import pytest

import tfcharparse
from tests.helpers import cli, command, install, text_of, trees
from tfcharparse.storage.card import model_card
from tfcharparse.storage.folder import load_model
from tfcharparse.storage.names import locate
from tfcharparse.training import Options


@pytest.fixture(scope="module")
def wheel(bilstm_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (folder / "notes.md").write_text("\ufeffThanks to the annotators.\r\n", encoding="utf-8")
    assert cli("package", bilstm_model, "--name", "xx_toy", "-o", folder, "--notes", folder / "notes.md") == 0
    [path] = folder.glob("*.whl")
    return path


@pytest.fixture
def site(wheel, tmp_path, monkeypatch):
    install([wheel], tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "site"


def test_an_installed_model_is_found_by_its_name_or_its_language(site, text_parser, gold, capfd):
    for name in ("xx", "xx_toy"):
        assert trees(tfcharparse.load(name).parse_text(text_of(gold))) == trees(text_parser.parse_text(text_of(gold)))
    (site.parent / "text.txt").write_text("az ebok fudik.")
    assert cli("parse", "xx", "text.txt", "--input", "text", "-o", "parsed.conllu") == 0
    assert cli("corpus", "xx", "*.txt", "--input", "text", "--output", "corpus") == 0
    assert cli("export", "xx", "base") == cli("info", "xx") == cli("models") == 0
    assert f"xx_toy           licence not recorded     {site}" in capfd.readouterr().out
    assert Options(train="any", output="any", init_from="xx").init_from == site / "tfcharparse_model_xx_toy"


def test_a_path_wins_and_a_doubtful_or_unknown_name_is_explained(site):
    with pytest.raises(tfcharparse.ModelError, match=r"yy: not a .* pip install a model's wheel"):
        tfcharparse.load("yy")
    [entries] = site.glob("*/entry_points.txt")
    entries.write_text(entries.read_text() + "xx_other = other\n")
    with pytest.raises(tfcharparse.ModelError, match="name one of xx_other, xx_toy"):
        tfcharparse.load("xx")
    os.mkdir("xx")
    assert locate("xx").resolve() == site.parent / "xx"


def test_a_wheel_has_a_card_and_is_never_replaced(wheel, bilstm_model, capfd):
    card = zipfile.ZipFile(wheel).read("tfcharparse_model_xx_toy/README.md").decode()
    assert "- train.conllu, " in card
    assert card.endswith("\n\nThanks to the annotators.\n")
    assert cli("package", bilstm_model, "--name", "xx_toy", "-o", wheel.parent) == 1
    assert cli("package", bilstm_model, "--name", "../xx") == 1
    assert [line.split()[2] for line in capfd.readouterr().err.splitlines()] == ["exists;", "is"]


def test_what_the_graph_alone_holds_comes_back_for_fine_tuning(site, bilstm_model):
    packaged, original = (load_model(folder).lemmatizer.known for folder in (locate("xx"), bilstm_model))
    assert packaged == original
    assert len(packaged.evidence) > 10


def test_a_files_name_stays_text_on_the_card():
    card = model_card("xx", {"trained_on": [{"source": "text", "name": "<b>[a](b)\n# c"}]}, "")
    assert r"- \<b\>\[a\](b) # c: plain text" in card


def test_a_model_on_hugging_face_is_opened_through_its_cache(bilstm_model, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--someone--toy", "0" * 40
    shutil.copytree(bilstm_model, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert json.loads(command("tfcharparse", "info", "hf://someone/toy", "--json").stdout)["reads_text"]
    missing = command("tfcharparse", "info", "hf://someone/else")
    assert (missing.returncode, missing.stderr.count("\n")) == (1, 1)
    assert "hf://someone/else: cannot download it" in missing.stderr
