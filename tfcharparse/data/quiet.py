"""A TFDS builder that says only what a person needs.

TFDS has no setting for its messages, and none that tells whether its bars are on, so this uses its private names.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tensorflow_datasets as tfds

from tfcharparse.errors import InputError


class LocalInfo(tfds.core.DatasetInfo):
    """Of a dataset that is built from the user's own files."""

    def initialize_from_bucket(self) -> None:
        """TFDS would send the dataset's name to Google's bucket, which does not have it."""

    def __repr__(self) -> str:
        """`tfds build` prints this for each config, built or not. TFDS's own takes 40 lines."""
        if not self.splits:
            return f"{self.full_name}: not built"
        sizes = ", ".join(f"{split.num_examples:,} {name}" for name, split in self.splits.items())
        return f"{self.full_name}: {sizes} sentences in {self.data_dir}"


class QuietBuilder(tfds.core.GeneratorBasedBuilder):
    def _log_download_bytes(self) -> None:
        """TFDS would print that it is downloading an unknown size, though nothing is downloaded."""

    def _log_download_done(self) -> None:
        """TFDS would print to standard output, which belongs to the calling program."""


@contextmanager
def quietly() -> Iterator[None]:
    """Without TFDS's three progress bars. Under `tfds build`, bad input ends the program with one line."""
    try:
        with tfds.core.utils.temporary_assignment(tfds.core.utils.tqdm_utils, "_active", False):
            yield
    except InputError as error:
        if _is_tfds_command():
            sys.exit(f"tfds: {error}")
        raise


def _is_tfds_command() -> bool:
    return Path(sys.argv[0]).name == "tfds"


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """TFDS warns of two things that are normal here: a dataset that is not built yet, and a config of one's own."""
    message = record.getMessage()
    not_built = "spmrl_oracle" in message and message.endswith("has no dataset_info.json")
    return not (not_built or message.startswith("Using custom data configuration: TreebankConfig"))


logging.getLogger("absl").addFilter(_is_worth_logging)
if _is_tfds_command():
    # The command logs each of its steps, and "generation completed" even for a language that is skipped.
    logging.getLogger("absl").setLevel(logging.WARNING)
