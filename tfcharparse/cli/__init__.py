"""The command line. A command's module has `configure` and `run`, and imports TensorFlow only in `run`."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence

from tfcharparse.cli import analyze, corpus, evaluate, export, parse, serve, train, view
from tfcharparse.errors import Error

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (train, parse, corpus, view, evaluate, analyze, export, serve)
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tfcharparse", description="A dependency parser that reads characters.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    options, rest = parser.parse_known_args(arguments)
    if "passed_on" in options:
        options.passed_on = rest
    elif rest:
        # argparse takes no optional FILE that follows an option, unless asked to.
        words = list(sys.argv[1:] if arguments is None else arguments)
        command = commands.choices[options.command]
        parse_all = command.parse_args if options.command == "analyze" else command.parse_intermixed_args
        options = parse_all(words[words.index(options.command) + 1 :], argparse.Namespace(command=options.command))

    logger = logging.getLogger("tfcharparse")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    try:
        COMMANDS[options.command].run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 128 + 13
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except _expected_errors() as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else error
        print("tfcharparse:", str(message).strip().partition("\n")[0], file=sys.stderr)
        return 1
    return 0


def _expected_errors() -> tuple[type[Exception], ...]:
    """Ours, the system's, and what TensorFlow raises in their place, as on a full disk."""
    errors = getattr(sys.modules.get("tensorflow"), "errors", None)
    theirs = (errors.ResourceExhaustedError, errors.PermissionDeniedError, errors.DataLossError) if errors else ()
    return Error, OSError, *theirs
