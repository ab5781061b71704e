"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from tfcharparse.errors import Error


def missing_extra(extra: str) -> Error:
    return Error(f"this needs the `{extra}` extra: in tfcharparse's folder, run pip install '.[{extra}]'")


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_extra(extra) from error
