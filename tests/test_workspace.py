"""The output folder: what training may remove there, and what an interruption leaves."""

import itertools
import json
from pathlib import Path

import pytest

from tfcharparse import InputError
from tfcharparse.training.workspace import Workspace


def train(output, name, resume=False, overwrite=False):
    """Writes a model whose files all hold its name."""
    with Workspace(output, resume, overwrite) as workspace:
        if workspace.is_finished({"name": name}):
            return
        workspace.begin({"name": name})
        workspace.save("model", {}, [], [])
        workspace.logs.mkdir(exist_ok=True)
        (workspace.logs / f"events{workspace.log_suffix}").write_text(name)
        with workspace.publishing() as folder:
            (folder / "saved_model").mkdir()
            files = ["saved_model/graph", f"saved_model/only-{name}"]
            for file in files:
                (folder / file).write_text(name)
            manifest = dict.fromkeys(["scorer", "config", "vocabularies", "checksums"], name)
            manifest |= {"format_version": 2, "files": ["model.json", *files, *workspace.records()]}
            (folder / "model.json").write_text(json.dumps(manifest))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("again", ["resume", "overwrite"])
def test_a_run_that_stops_at_any_step_ends_as_the_whole_new_model(tmp_path, monkeypatch, again):
    def stopping(function):
        def stop_or_go(*arguments):
            if next(steps) == moment:
                raise KeyboardInterrupt
            return function(*arguments)

        return stop_or_go

    for moment in itertools.count(2):  # before that, the run is not yet recorded
        output, steps = tmp_path / str(moment), itertools.count()
        train(output, "old")
        (output / "logs/mine").write_text("mine")
        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(Path, name, stopping(getattr(Path, name)))
                train(output, "new", overwrite=True)
            break
        except KeyboardInterrupt:
            train(output, "new", **{again: True})
        files = contents(output)
        assert files.pop("logs/mine") == "mine"
        assert len(files) == 5
        assert all("new" in text and "old" not in text for text in files.values())
    assert moment > 8


@pytest.mark.parametrize("file", ["model.json", "training/run.json", "logs/a", "a.weights.h5"])
def test_another_programs_folder_is_not_ours(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text('{"format_version": 1}')
    with pytest.raises(InputError, match="is not a model folder"):
        train(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {file: '{"format_version": 1}'}


def test_a_file_in_the_way_stops_the_hand_over_until_it_is_moved(tmp_path):
    train(tmp_path, "old")
    (mine := tmp_path / "saved_model/only-new").write_text("mine")
    with pytest.raises(InputError, match="only-new is not ours to replace"):
        train(tmp_path, "new", overwrite=True)
    assert (mine.read_text(), (tmp_path / "saved_model/graph").read_text()) == ("mine", "old")
    mine.unlink()
    train(tmp_path, "new", resume=True)
    assert mine.read_text() == "new"


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    train(tmp_path / "model", "old")
    (tmp_path / "mine").write_text("mine")
    manifest = json.loads((tmp_path / "model/model.json").read_text())
    manifest["files"] += ["../mine", str(tmp_path / "mine")]
    (tmp_path / "model/model.json").write_text(json.dumps(manifest))
    train(tmp_path / "model", "new", overwrite=True)
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_second_run_is_refused_while_the_first_lasts(tmp_path):
    with Workspace(tmp_path / "model", False, False), pytest.raises(InputError, match="another run is training"):
        train(tmp_path / "model", "second", overwrite=True)
    train(tmp_path / "model", "second")
    assert (tmp_path / "model/saved_model/graph").read_text() == "second"
