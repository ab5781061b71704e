"""Serve the newest export over TF Serving's gRPC protocol, for laptops and tests."""

import argparse

from tfcharparse.cli.common import start_tensorflow


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="a folder of numbered exports, one export, or a model folder")
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s; there is no authentication")
    parser.add_argument("--port", type=port, default=8500, help="default: %(default)s; 0 takes any free one")
    parser.add_argument("--name", default="tfcharparse", help="the model's name in requests")


def port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def run(options: argparse.Namespace) -> None:
    start_tensorflow()
    from tfcharparse.serving import serve

    serve(options.base, host=options.host, port=options.port, name=options.name)
