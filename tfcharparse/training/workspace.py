"""The output folder while training runs: what `--resume` needs, and the final hand-over."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.files import staged
from tfcharparse.storage.manifest import MODEL_MANIFEST

Arrays = Sequence[np.ndarray]


class Workspace:
    """Everything unfinished lies in `output`/training, so an earlier model stays usable until the end."""

    def __init__(self, output: Path, resume: bool, overwrite: bool) -> None:
        self.output, self.folder = output, output / "training"
        self.logs, self._run, self._checkpoint = output / "logs", self.folder / "run.json", self.folder / "state.npz"
        started, has_model = self._run.is_file(), (output / MODEL_MANIFEST).is_file()
        self._repeating = resume and has_model and not started
        self._resuming = resume and started
        if started or has_model:
            if not resume and not overwrite:
                state = "an unfinished run; use --resume or" if started else "a model; use"
                raise InputError(f"{output} holds {state} --overwrite, or choose another --output")
        elif output.exists() and not (output.is_dir() and _is_blank(output)):
            raise InputError(f"{output} exists and is not a model folder; choose another --output")

    def is_finished(self, run: dict[str, Any]) -> bool:
        """`run` is all that decides the result; a resumed run must repeat it."""
        if self._resuming or self._repeating:
            record = self._run if self._resuming else self.output / self._run.name
            before, run = json.loads(record.read_text(encoding="utf-8")), json.loads(json.dumps(run))
            if changed := ", ".join([key for key in run if run[key] != before.get(key)][:5]):
                raise InputError(f"cannot resume {self.output} with a different {changed}; --overwrite starts anew")
        return self._repeating

    def begin(self, run: dict[str, Any]) -> None:
        if self._resuming:
            return
        for folder in (self.folder, self.logs):
            shutil.rmtree(folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with staged(self._run) as scratch:
            scratch.write_text(json.dumps(run), encoding="utf-8")

    def save(self, progress: dict[str, Any], state: Arrays, best: Arrays) -> None:
        with staged(self._checkpoint) as scratch:
            np.savez(scratch, *state, *best, progress=json.dumps({**progress, "split": len(state)}))

    def restore(self) -> tuple[dict[str, Any], Arrays, Arrays] | None:
        if not self._checkpoint.exists():
            return None
        with np.load(self._checkpoint) as saved:
            progress = json.loads(saved["progress"].item())
            arrays = [saved[f"arr_{index}"] for index in range(len(saved) - 1)]
        split = progress.pop("split")
        return progress, arrays[:split], arrays[split:]

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields a folder whose content, once complete, moves into the output."""
        new, old = self.folder / "new", self.folder / "old"
        for folder in (new, old):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        yield new
        for stale in {path.name for path in self.output.glob("*.weights.h5")} - {path.name for path in new.iterdir()}:
            (self.output / stale).unlink()
        for item in sorted(new.iterdir()):
            if (self.output / item.name).is_dir():
                (self.output / item.name).rename(old / item.name)
            item.replace(self.output / item.name)
        self._run.replace(self.output / self._run.name)
        shutil.rmtree(self.folder)


def _is_blank(output: Path) -> bool:
    """Empty, but for what a run leaves that is killed as it begins."""
    return all(p == output / "training" or ".partial-" in str(p.relative_to(output)) for p in output.rglob("*"))
