"""Training. Importing this does not import TensorFlow; `train` does."""

from pathlib import Path
from typing import Any

from tfcharparse.environment import import_tensorflow
from tfcharparse.training.options import Options
from tfcharparse.training.workspace import Workspace

__all__ = ["Options", "train"]


def train(**options: Any) -> Path:
    """Trains a model, writes its folder and returns that folder's path.

    It takes the fields of `Options` as keywords, which are the options of `tfcharparse train`:

        train(train="train.conllu", dev="dev.conllu", output="model", settings={"effort": 10})
    """
    checked = Options(**options)
    with Workspace(Path(checked.output), checked.resume, checked.overwrite) as workspace:
        import_tensorflow()
        from tfcharparse.training.run import run

        run(checked, workspace)
    return workspace.output
