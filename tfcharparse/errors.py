"""The errors that users can act on. Each message is one line."""

from collections.abc import Callable
from typing import NoReturn

from tfcharparse.printable import visible


class Error(Exception):
    """Base class. The command line prints these without a traceback."""

    def __str__(self) -> str:
        # Messages quote names and pieces of users' files, which may hold escape codes.
        return visible(super().__str__())


class InputError(Error, ValueError):
    """A file, sentence or option that cannot be used."""


class ModelError(Error):
    """A model that is missing, damaged, or in a newer format."""


class ServerError(Error):
    """A server that is unreachable, late, or refuses the request."""


OnInvalid = Callable[[InputError], None]  # told of each bad sentence, which is left out unless this raises


def refuse(error: InputError) -> NoReturn:
    """The default `OnInvalid`."""
    raise error from None
