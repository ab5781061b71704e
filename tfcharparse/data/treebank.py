"""Training examples, read through the TFDS builder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import tensorflow_datasets as tfds

from tfcharparse.data.builder import SpmrlOracle, TreebankConfig, fingerprint
from tfcharparse.data.example import Example
from tfcharparse.data.spmrl import LANGUAGES
from tfcharparse.errors import InputError
from tfcharparse.files import PathLike


@dataclass(frozen=True)
class Treebank:
    """A built dataset."""

    builder: SpmrlOracle

    @classmethod
    def from_files(
        cls,
        train: Sequence[PathLike],
        dev: Sequence[PathLike] = (),
        *,
        data_dir: PathLike | None = None,
        encoding: str = "utf-8",
        skip_invalid: bool = False,
    ) -> "Treebank":
        sources = {"train": [Path(path) for path in train], "dev": [Path(path) for path in dev]}
        config = TreebankConfig(
            name="", train=[*map(str, train)], dev=[*map(str, dev)], encoding=encoding, skip_invalid=skip_invalid
        )
        config.name = f"files-{fingerprint(sources, config)[:16]}"
        return cls._build(config, data_dir, None)

    @classmethod
    def from_name(
        cls,
        name: str,
        *,
        manual_dir: PathLike | None = None,
        data_dir: PathLike | None = None,
        encoding: str = "utf-8",
        skip_invalid: bool = False,
    ) -> "Treebank":
        """`name` is such as "spmrl_oracle/basque" or "spmrl_oracle/basque-gold"."""
        dataset, _, config = name.partition("/")
        language = config.removesuffix("-gold")
        if dataset != SpmrlOracle.name or language not in LANGUAGES:
            raise InputError(f"unknown dataset {name!r}; use spmrl_oracle/ with one of {', '.join(LANGUAGES)}")
        if encoding == "utf-8" and not skip_invalid:
            return cls._build(config, data_dir, manual_dir)
        # Read another way, the files are another dataset.
        settings = TreebankConfig(
            name=f"{config}-{encoding}" + "-valid" * skip_invalid,
            language=language,
            gold_tags=config != language,
            encoding=encoding,
            skip_invalid=skip_invalid,
        )
        return cls._build(settings, data_dir, manual_dir)

    @classmethod
    def _build(cls, config: TreebankConfig | str, data_dir: PathLike | None, manual_dir: PathLike | None) -> "Treebank":
        builder = SpmrlOracle(config=config, data_dir=data_dir)
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(manual_dir=manual_dir))
        return cls(builder)

    @property
    def fingerprint(self) -> str:
        return str(self.builder.info.metadata["fingerprint"])

    def examples(self, split: str, oracle: str) -> list[Example]:
        """A split in file order; empty if there is none."""
        if split not in self.builder.info.splits:
            return []
        texts: dict[bytes, str] = {}  # equal strings share one object
        examples: list[Example] = []
        options = tfds.ReadConfig(try_autocache=False, interleave_cycle_length=1)
        for batch in self.builder.as_dataset(split, read_config=options).ragged_batch(2000):
            columns = {}
            for name, rows in {**batch, "actions": batch["actions"][oracle]}.items():
                values = rows.values.numpy().tolist()
                if rows.dtype == "string":
                    values = [texts.get(value) or texts.setdefault(value, value.decode()) for value in values]
                columns[name] = [values[start:end] for start, end in pairwise(rows.row_splits.numpy().tolist())]
            examples += (Example(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
        return examples
