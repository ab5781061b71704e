"""The errors that users can act on. Each message is one line."""


class Error(Exception):
    """Base class. The command line prints these without a traceback."""


class InputError(Error, ValueError):
    """A file, sentence or option that cannot be used."""


class ModelError(Error):
    """A model that is missing, damaged, or in a newer format."""


class ServerError(Error):
    """A server that is unreachable, late, or refuses the request."""
