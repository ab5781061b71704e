"""The command line. A command's module has `configure` and `run`, and imports TensorFlow only in `run`."""

import argparse
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import tfcharparse
from tfcharparse.cli import analyze, corpus, evaluate, export, info, models, package, parse, serve, train, view
from tfcharparse.errors import Error
from tfcharparse.printable import visible, visible_lines

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (train, parse, corpus, view, evaluate, analyze, info, models, package, export, serve)
}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(arguments)
    handler = logging.StreamHandler()
    handler.setFormatter(_VisibleFormatter())
    logger = logging.getLogger("tfcharparse")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        with _unwinding_on(signal.SIGTERM), _unwinding_on(signal.SIGHUP):
            COMMANDS[options.command].run(options)
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as interrupt:
        return 128 + (interrupt.args[0] if isinstance(interrupt, _Stopped) else signal.SIGINT)
    except _expected_errors() as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
        print("tfcharparse:", visible(message if named else message.strip().partition("\n")[0]), file=sys.stderr)
        return 1
    return 0


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _ArgumentParser(prog="tfcharparse", description="A dependency parser that reads characters.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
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
    return options


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(visible(message))  # it may quote file names


class _ShowVersion(argparse.Action):
    """argparse's own would need the version looked up for every command."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(parser.prog, tfcharparse.__version__)
        parser.exit()


class _VisibleFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return visible_lines(super().format(record))


class _Stopped(KeyboardInterrupt):
    """By the signal whose number it holds."""


@contextmanager
def _unwinding_on(number: int) -> Iterator[None]:
    """Makes a signal act as Ctrl-C does, so that half-written files are removed. `nohup` and the like still hold."""

    def stop(*_: object) -> None:
        signal.signal(number, lambda *_: None)  # `timeout` sends it twice, and the second would cut the cleaning short
        raise _Stopped(number)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(number) != signal.SIG_DFL:
        yield
        return
    signal.signal(number, stop)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL)


def _expected_errors() -> tuple[type[Exception], ...]:
    """Ours, the system's, and what TensorFlow raises in their place, as on a full disk."""
    errors = getattr(sys.modules.get("tensorflow"), "errors", None)
    theirs = (errors.ResourceExhaustedError, errors.PermissionDeniedError, errors.DataLossError) if errors else ()
    return Error, OSError, *theirs
