import json
import logging
import random
import shutil
import sys

import pytest
import tensorflow_datasets as tfds

from tests.helpers import ROOT, SAMPLE, command, toy_sentence, tree_sentence
from tfcharparse import InputError, read_conll, write_conll
from tfcharparse.data.builder import SpmrlOracle, TreebankConfig
from tfcharparse.data.demo import write_demo_treebank
from tfcharparse.data.example import Example
from tfcharparse.data.recombination import recombine
from tfcharparse.data.treebank import Treebank
from tfcharparse.treebank.trees import tree_fault

DUMMY = ROOT / "datasets/spmrl_oracle/dummy_data"
HUNGARIAN = "HUNGARIAN_SPMRL/pred/conll/train/train.Hungarian.pred.conll"


@pytest.fixture
def release(tmp_path):
    folder = shutil.copytree(DUMMY, tmp_path / "release/SPMRL_SHARED_2014_NO_ARABIC")
    for name in ("SWEDISH_SPMRL/pred/conll/train5k/train5k.swedish.pred.conll", HUNGARIAN.replace("pred", "gold")):
        (folder / name).parent.mkdir(parents=True)
        write_conll([tree_sentence([0, 0, 2])], folder / name)
    return folder


@pytest.mark.slow
def test_the_bare_command_builds_what_is_there_and_names_the_rest(tmp_path, release):
    # The manual's examples run the command through such a link.
    folder = ROOT / "datasets"
    assert (ROOT / "spmrl_oracle").samefile(folder / "spmrl_oracle")
    done = command("tfds", "build", "spmrl_oracle", "--manual_dir", release.parent, "--data_dir", tmp_path, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert sorted(p.parent.name for p in tmp_path.glob("spmrl_oracle/*/1.0.0")) == ["hungarian", "swedish"]
    assert "skipping basque: not found" in done.stderr + done.stdout
    assert f"spmrl_oracle/hungarian/1.0.0: 2 train, 1 dev sentences in {tmp_path}" in done.stdout
    # Where the builder was found; a line for each language; and why seven of them are not built.
    assert len([line for line in done.stdout.splitlines() if line]) == 1 + 9 + 7, done.stdout
    assert "Generating" not in done.stderr
    shutil.rmtree(release)
    example = next(iter(tfds.as_numpy(tfds.load("spmrl_oracle/hungarian", split="dev", data_dir=tmp_path))))
    assert example["words"].tolist() == [b"A", b"macska", b"alszik"]
    assert example["heads"].tolist() == [2, 3, 0]
    assert b" ".join(example["actions"]["swap_lazy"]) == b"SHIFT SHIFT LEFT:det SHIFT LEFT:nsubj RIGHT:root"
    assert len(Treebank.from_name("spmrl_oracle/swedish", data_dir=tmp_path).examples("train", "attardi")) == 1


def test_the_command_reports_bad_input_in_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/usr/bin/tfds", "build"])
    builder = SpmrlOracle(config=TreebankConfig(name="mine", train="absent.conllu"), data_dir=tmp_path)
    with pytest.raises(SystemExit, match=r"^tfds: absent.conllu: not a file$"):
        builder.download_and_prepare()


def test_building_from_python_prints_and_warns_of_nothing(tmp_path, capsys, caplog):
    tfds.enable_progress_bar()
    Treebank.from_files([SAMPLE], data_dir=tmp_path)
    assert capsys.readouterr() == ("", "")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_asking_for_a_missing_language_is_an_error(tmp_path, release):
    builder = SpmrlOracle(config="basque", data_dir=tmp_path)
    with pytest.raises(InputError, match="no basque data in"):
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=release))


def test_a_users_files_as_a_config(tmp_path):
    config = SpmrlOracle.builder_config_cls(**json.loads(json.dumps({"name": "mine", "train": str(SAMPLE)})))
    builder = SpmrlOracle(config=config, data_dir=tmp_path)
    builder.download_and_prepare()
    assert [e.words for e in Treebank(builder).examples("train", "attardi")] == [s.forms for s in read_conll(SAMPLE)]


def test_gold_tags_on_request_and_changed_files_are_built_again(tmp_path, release):
    def lengths(config, **options):
        treebank = Treebank.from_name(f"spmrl_oracle/{config}", data_dir=tmp_path, **options)
        return [len(example) for example in treebank.examples("train", "swap_lazy")]

    assert lengths("hungarian-gold", manual_dir=release) == [3]
    assert lengths("hungarian", manual_dir=release) == [4, 3]
    write_conll([tree_sentence([0])] * 3, release / HUNGARIAN)
    assert lengths("hungarian") == [1, 1, 1]


@pytest.mark.parametrize("stale", [False, True], ids=["new", "changed"])
@pytest.mark.parametrize("moment", ["before", "midway"])
def test_two_runs_may_build_the_same_files_at_once(tmp_path, monkeypatch, moment, stale):
    def builder():
        return SpmrlOracle(config=TreebankConfig(name="mine", train=str(tmp_path / "trees")), data_dir=tmp_path)

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        builder().download_and_prepare()
        return SpmrlOracle._split_generators(*arguments, **options)

    if stale:
        write_conll([tree_sentence([0])] * 7, tmp_path / "trees")
        builder().download_and_prepare()
    shutil.copy(SAMPLE, tmp_path / "trees")
    slower = builder()
    if moment == "before":
        builder().download_and_prepare()
    else:
        monkeypatch.setattr(SpmrlOracle, "_split_generators", overtaken)
    slower.download_and_prepare()
    examples = Treebank(slower).examples("train", "attardi")
    assert [example.words for example in examples] == [sentence.forms for sentence in read_conll(SAMPLE)]
    assert slower.info.metadata["counts"]["train"]["sentences"] == len(examples)
    assert [path.name for path in (tmp_path / "spmrl_oracle/mine").iterdir()] == ["1.0.0"]


def test_invalid_trees_are_errors_or_counted(tmp_path):
    write_conll(map(tree_sentence, [[0], [2, 1], [2, 3, 0, 1], [7]]), tmp_path / "bad")
    with pytest.raises(InputError, match=r"^\S*bad:3: sentence 2: word 1 is on a cycle \(--skip-invalid"):
        Treebank.from_files([tmp_path / "bad"])
    counts = Treebank.from_files([tmp_path / "bad"], skip_invalid=True).builder.info.metadata["counts"]
    assert counts == {"train": {"sentences": 2, "invalid": 2, "attardi_underivable": 1}}


@pytest.mark.slow
def test_the_demo_has_the_official_split(tmp_path):
    sizes = {split: len(list(read_conll(path))) for split, path in write_demo_treebank(tmp_path).items()}
    assert sizes == {"train": 3881, "dev": 485, "test": 485}


def test_recombination_keeps_a_case_that_only_xpos_shows():
    def example(noun, case, verb):
        tree = [2, 0], ["obl", "root"], ["SHIFT", "SHIFT", "LEFT:obl", "RIGHT:root"]
        return Example([noun, verb], ["NOUN", "VERB"], [case, "V"], ["_", "_"], *tree)

    examples = [example("a-to", "DAT", "go"), example("b-to", "DAT", "run"), example("c-from", "ABL", "leave")]
    found = {" ".join(variant.words) for variant in recombine(examples, 30, 0.9, "swap_lazy", seed=0)}
    assert found == {"a-to go", "b-to go", "a-to run", "b-to run", "c-from leave"}


def test_recombined_trees_are_new_and_follow_the_grammar(tmp_path):
    generator = random.Random(0)
    write_conll([toy_sentence(generator) for _ in range(50)], tmp_path / "toy")
    examples = Treebank.from_files([tmp_path / "toy"]).examples("train", "swap_lazy")

    def arcs(group):
        return {
            (word, label, e.upos[head - 1] if head else None, head - i if label == "det" else None)
            for e in group
            for i, (word, head, label) in enumerate(zip(e.words, e.heads, e.labels, strict=True), 1)
        }

    variants = recombine(examples, 4, 0.5, "swap_lazy", seed=0)
    assert len({tuple(v.words) for v in variants} - {tuple(e.words) for e in examples}) > 80
    assert all(tree_fault(variant.heads) is None for variant in variants)
    assert arcs(variants) <= arcs(examples)
