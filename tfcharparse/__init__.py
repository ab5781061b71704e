"""A dependency parser that builds words from characters.

Importing this package does not import TensorFlow; `load` and `connect` do.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfcharparse.environment import import_tensorflow
from tfcharparse.errors import Error, InputError, ModelError, ServerError
from tfcharparse.files import PathLike
from tfcharparse.treebank.conll import from_conllu, read_conll, write_conll
from tfcharparse.treebank.scoring import evaluate
from tfcharparse.treebank.sentence import Sentence, Sentences, Word
from tfcharparse.treebank.tokens import read_tokens

if TYPE_CHECKING:
    from tfcharparse.inference.parser import Parser

__all__ = [
    "Error",
    "InputError",
    "ModelError",
    "Parser",
    "Sentence",
    "Sentences",
    "ServerError",
    "Word",
    "connect",
    "evaluate",
    "from_conllu",
    "load",
    "read_conll",
    "read_tokens",
    "write_conll",
]


def load(path: PathLike, *, workers: int | None = None, batch_size: int | None = None) -> "Parser":
    """Opens a model folder, an export, or the newest export in a folder of numbered versions.

    `path` may also be an installed model's name or language, such as "hu", or "hf://user/name".

    Args:
        workers: Batches parsed at once; by default one for each core that this process may use.
        batch_size: The most sentences in a batch.
    """
    import_tensorflow()
    from tfcharparse.inference.parser import Parser
    from tfcharparse.inference.runtime import SavedModel, usable_cores

    model = SavedModel(path)
    reopen = partial(load, str(model.folder.absolute()), workers=workers, batch_size=batch_size)
    return Parser(model, usable_cores() if workers is None else workers, batch_size, reopen=reopen)


def connect(
    address: str, *, model: str = "tfcharparse", timeout: float = 30.0, workers: int = 2, batch_size: int = 64
) -> "Parser":
    """Uses a model on TF Serving or `tfcharparse serve`, over plain gRPC.

    Args:
        address: HOST:PORT.
        model: The name under which the model is served.
        timeout: Seconds that each request may take.
        workers: Requests in flight at once.
        batch_size: The most sentences in a request.
    """
    import_tensorflow()
    from tfcharparse.inference.parser import Parser
    from tfcharparse.serving.client import RemoteModel

    reopen = partial(connect, address, model=model, timeout=timeout, workers=workers, batch_size=batch_size)
    return Parser(RemoteModel(address, model, timeout), workers, batch_size, reopen=reopen)


def __getattr__(name: str) -> Any:
    """The names that take a while to find."""
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    if name == "Parser":
        from tfcharparse.inference.parser import Parser

        return Parser
    if name in ("layers", "serving", "training"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
