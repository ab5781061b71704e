"""Parse many files with Apache Beam. Beam's own options, such as --runner, follow the others."""

import argparse
import logging

from tfcharparse.cli.common import add_confidence, add_encoding, add_text_options, text_options
from tfcharparse.errors import InputError
from tfcharparse.storage.manifest import EXPORT_MANIFEST, find_export, read_manifest, require_tokenizer
from tfcharparse.storage.names import HUB, locate


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or an export that the workers can read")
    parser.add_argument("pattern", metavar="PATTERN", help="such as 'texts/*.txt.gz', in quotes")
    parser.add_argument("--output", required=True, metavar="DIR", help="gets a .conllu file for each input file")
    parser.add_argument("--input", choices=["conllu", "tokens", "text", "jsonl"], default="conllu")
    add_text_options(parser)
    parser.add_argument("--keep", action="append", default=[], metavar="COLUMNS", help="as in parse")
    add_confidence(parser)
    add_encoding(parser)
    parser.allow_abbrev = False
    parser.set_defaults(passed_on=[])


def run(options: argparse.Namespace) -> None:
    options.text_options = text_options(options)
    if options.passed_on and not options.passed_on[0].startswith("--"):
        raise InputError("give one PATTERN, in quotes so that the shell leaves it alone")
    if "://" not in options.model.removeprefix(HUB):
        options.model = str(locate(options.model))
        manifest = read_manifest(find_export(options.model) / EXPORT_MANIFEST)
        if options.input in ("text", "jsonl"):
            require_tokenizer(manifest["reads_text"])
    logging.disable(logging.WARNING)  # as it is imported, Beam warns that it cannot use BigQuery
    try:
        from tfcharparse.corpora.job import ERRORS, Job, run_job
    finally:
        logging.disable(logging.NOTSET)

    reading = options.input, options.text_options, options.confidence, options.encoding, ",".join(options.keep)
    if failed := run_job(Job(options.model, options.pattern, options.output, *reading), options.passed_on):
        records = "1 bad record was" if failed == 1 else f"{failed:,} bad records were"
        raise InputError(f"{records} left out; see {ERRORS} in {options.output}")
