"""Show what a model was trained on, its settings, dev scores, labels and licence."""

import argparse
import json
from typing import Any

from tfcharparse.files import STANDARD_STREAM, text_output
from tfcharparse.inference.info import model_info
from tfcharparse.printable import visible
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder, an export or a name")
    parser.add_argument("--json", action="store_true", help="print JSON, as `parser.info` gives it")


def run(options: argparse.Namespace) -> None:
    info = model_info(read_manifest(find_export(options.model) / EXPORT_MANIFEST))
    if options.json:
        print(json.dumps(info, indent=2))
        return
    rows = {
        "trained on": [_source(source) for source in info["trained_on"] or ()],
        "licence": [info["licence"]],
        "input": [_input(info)],
        "dev scores": [", ".join(f"{name} {_figure(score)}" for name, score in (info["dev_scores"] or {}).items())],
        "labels": [" ".join(info["labels"] or ())],
        "made by": [info["version"] and f"tfcharparse {info['version']}"],
        "format": [str(info["format_version"])],
        "settings": [f"{name} = {json.dumps(value)}" for name, value in (info["settings"] or {}).items()],
    }
    with text_output(STANDARD_STREAM) as stream:
        for heading, lines in rows.items():
            for index, line in enumerate(lines or [None]):
                stream.write(f"{'' if index else heading:<12}{visible(line or 'not recorded')}\n")


def _source(source: dict[str, Any]) -> str:
    sizes = [f"{source[unit]:,} {unit}" for unit in ("sentences", "words") if source.get(unit) is not None]
    return f"{source.get('name')} ({', '.join([str(source.get('source')), *sizes])})"


def _input(info: dict[str, Any]) -> str:
    words = f"words with {info['tag_column'].upper()} tags" if info["tag_column"] else "words"
    return f"text or {words}" if info["reads_text"] else words


def _figure(score: object) -> str:
    return f"{score:.2f}" if isinstance(score, float) else "-" if score is None else str(score)
