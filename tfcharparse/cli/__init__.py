"""The command line. A command's module has `configure` and `run`, and imports TensorFlow only in `run`."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence

from tfcharparse.cli import evaluate, export, parse, serve, train
from tfcharparse.errors import Error

COMMANDS = {"train": train, "parse": parse, "evaluate": evaluate, "export": export, "serve": serve}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tfcharparse", description="A dependency parser that reads characters.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    options = parser.parse_args(arguments)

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
    except (Error, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else error
        print(f"tfcharparse: {message}", file=sys.stderr)
        return 1
    return 0
