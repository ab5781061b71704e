"""The output folder while training runs: its lock, what `--resume` needs, and the final hand-over."""

import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfcharparse.errors import InputError
from tfcharparse.files import staged
from tfcharparse.storage.manifest import MODEL_MANIFEST, RUN_RECORD, UNFINISHED, own_files

Arrays = Sequence[np.ndarray]


class Workspace:
    """Everything unfinished lies in one folder of its own, so an earlier model stays usable until the end.

    That folder's journal holds the run's record, the ending of its logs' names, and the files of the output that
    are ours. Nothing else in the output is ever removed or replaced.
    """

    def __init__(self, output: Path, resume: bool, overwrite: bool) -> None:
        self.output, self.folder, self.logs = output, output / UNFINISHED, output / "logs"
        self._resume, self._overwrite = resume, overwrite
        self._journal_file = self.folder / "journal.json"
        self._journal: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._is_new = not self.output.exists()
        if not self._is_new and not self.output.is_dir():
            raise InputError(f"{self.output} exists and is not a model folder; choose another --output")
        self.output.mkdir(parents=True, exist_ok=True)
        # A lock on the folder itself leaves no file behind, and ends with the process however that ends.
        self._lock = os.open(self.output, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._inspect()
        except BaseException as error:
            os.close(self._lock)
            if isinstance(error, BlockingIOError):
                raise InputError(f"another run is training into {self.output}; choose another --output") from None
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            with suppress(OSError):  # it goes only if nothing was written
                self.output.rmdir()
        os.close(self._lock)

    def _inspect(self) -> None:
        if self._journal_file.is_file():
            self._journal = json.loads(self._journal_file.read_bytes())
        self._model_files = own_files(self.output)
        if self._journal or self._model_files:
            if not self._resume and not self._overwrite:
                state = "an unfinished run; use --resume or" if self._journal else "a model; use"
                raise InputError(f"{self.output} holds {state} --overwrite, or choose another --output")
        elif any(path != self.folder for path in self.output.iterdir()):
            raise InputError(f"{self.output} exists and is not a model folder; choose another --output")

    @property
    def log_suffix(self) -> str:
        return str(self._journal["log_suffix"])

    def is_finished(self, run: dict[str, Any]) -> bool:
        """`run` is all that decides the result; a resumed run must repeat it."""
        if not self._resume or not (self._journal or self._model_files):
            return False
        before = self._journal["run"] if self._journal else json.loads((self.output / RUN_RECORD).read_bytes())
        run = json.loads(json.dumps(run))
        if changed := ", ".join([key for key in run if run[key] != before.get(key)][:5]):
            raise InputError(f"cannot resume {self.output} with a different {changed}; --overwrite starts anew")
        return not self._journal

    def begin(self, run: dict[str, Any]) -> None:
        if self._resume and self._journal:
            return
        ours = [*(self._model_files or ()), *self._journal.get("ours", ()), *self._events()]
        self._remove([name for name in ours if Path(name).parent.name == self.logs.name])
        self.folder.mkdir(exist_ok=True)
        # The journal stays until the new one replaces it, since it alone may know which files are ours.
        for leftover in set(self.folder.iterdir()) - {self._journal_file}:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        self._write_journal(run=run, ours=ours, log_suffix=f".{uuid.uuid4().hex[:12]}")

    def save(self, name: str, progress: dict[str, Any], state: Arrays, best: Arrays) -> None:
        with staged(self.folder / f"{name}.npz") as scratch:
            np.savez(scratch, *state, *best, progress=json.dumps({**progress, "split": len(state)}))

    def restore(self, name: str) -> tuple[dict[str, Any], Arrays, Arrays] | None:
        checkpoint = self.folder / f"{name}.npz"
        if not checkpoint.exists():
            return None
        with np.load(checkpoint) as saved:
            progress = json.loads(saved["progress"].item())
            arrays = [saved[f"arr_{index}"] for index in range(len(saved) - 1)]
        split = progress.pop("split")
        return progress, arrays[:split], arrays[split:]

    def records(self) -> list[str]:
        """The files beside the model that its manifest has to list."""
        return [RUN_RECORD, *self._events()]

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yields a folder whose content, once complete, moves into the output."""
        new = self.folder / "new"
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        yield new
        (new / RUN_RECORD).write_text(json.dumps(self._journal["run"]), encoding="utf-8")
        names = [path.relative_to(new).as_posix() for path in sorted(new.rglob("*")) if path.is_file()]
        for name in names:
            if os.path.lexists(self.output / name) and name not in self._journal["ours"]:
                raise InputError(f"{self.output / name} is not ours to replace; move it, and run again with --resume")
        self._write_journal(ours=sorted({*self._journal["ours"], *names}))
        for name in sorted(names, key=lambda name: name == MODEL_MANIFEST):
            (self.output / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).replace(self.output / name)
        self._remove([name for name in self._journal["ours"] if name not in names])
        self._journal_file.unlink()
        shutil.rmtree(self.folder)

    def _events(self) -> list[str]:
        logged = self.logs.glob(f"*{self.log_suffix}") if self._journal else ()
        return [path.relative_to(self.output).as_posix() for path in sorted(logged)]

    def _remove(self, names: Sequence[str]) -> None:
        for path in (self.output / name for name in names):
            # A model from elsewhere may list anything.
            if path.parent.resolve().is_relative_to(self.output.resolve()) and path.is_file():
                path.unlink()

    def _write_journal(self, **changes: Any) -> None:
        self._journal = {**self._journal, **changes}
        with staged(self._journal_file) as scratch:
            scratch.write_text(json.dumps(self._journal), encoding="utf-8")
