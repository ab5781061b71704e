"""The TFDS dataset `spmrl_oracle`: trees with the oracle actions that build them."""

import dataclasses
import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
import tensorflow_datasets as tfds
from tqdm import tqdm

from tfcharparse.data.quiet import LocalInfo, QuietBuilder, quietly
from tfcharparse.data.spmrl import LANGUAGES, find_splits
from tfcharparse.errors import InputError
from tfcharparse.files import digest
from tfcharparse.transitions.oracles import ORACLES, oracle_actions
from tfcharparse.treebank.conll import read_conll
from tfcharparse.treebank.trees import check_tree, tree_fault

Sources = Mapping[str, Sequence[Path]]
TEXT_COLUMNS = {"words": "form", "lemmas": "lemma", "upos": "upos", "xpos": "xpos", "feats": "feats", "labels": "label"}
logger = logging.getLogger(__name__)


@dataclasses.dataclass
class TreebankConfig(tfds.core.BuilderConfig):
    """An SPMRL language, or a user's CoNLL files: a path or a list of paths for each split."""

    language: str | None = None
    gold_tags: bool = False
    train: str | Sequence[str] = ()
    dev: str | Sequence[str] = ()
    test: str | Sequence[str] = ()
    encoding: str = "utf-8"
    skip_invalid: bool = False


class _Listed(str):
    """A name from `BUILDER_CONFIGS`. `tfds build` passes these when no config was asked for."""


class SpmrlOracle(QuietBuilder):
    """Builds again whenever the source files have changed. Several runs may build the same config at once."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "Tokens, words, tags and trees, with actions from three oracles."}  # noqa: RUF012
    BUILDER_CONFIGS = [  # noqa: RUF012
        TreebankConfig(name=_Listed(language), language=language, description=f"{language.title()}, predicted tags")
        for language in LANGUAGES
    ]
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Unpack your licensed copy of SPMRL 2014, and give its folder as --manual_dir."

    def __init__(self, *, config: Any = None, **kwargs: Any) -> None:
        self._optional = isinstance(config, _Listed)
        if isinstance(config, str) and config.endswith("-gold") and config[:-5] in LANGUAGES:
            config = TreebankConfig(name=config, language=config[:-5], gold_tags=True)
        self._sources: Sources = {}
        self._origin: dict[str, str] = {}
        self._arguments = {"config": config, **kwargs}
        super().__init__(config=config, **kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        text = tfds.features.Tensor(shape=(None,), dtype=np.str_)
        features = {
            **dict.fromkeys(TEXT_COLUMNS, text),
            "heads": tfds.features.Tensor(shape=(None,), dtype=np.int32, doc="From 1; 0 for a root."),
            "tokens": text,
            "token_sizes": tfds.features.Tensor(shape=(None,), dtype=np.int32, doc="Words in each token."),
            "spaces": tfds.features.Tensor(shape=(None,), dtype=np.bool_, doc="Whether a space follows each token."),
            "actions": dict.fromkeys(ORACLES, text),
        }
        return LocalInfo(
            builder=self,
            description="Dependency trees with oracle actions such as SHIFT and LEFT:nsubj. "
            "A tree that a system cannot derive has no actions for it.",
            homepage="https://www.spmrl.org/spmrl2014-sharedtask.html",
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def download_and_prepare(self, *, download_config: Any = None, **kwargs: Any) -> None:
        options = dataclasses.replace(download_config or tfds.download.DownloadConfig(), try_download_gcs=False)
        with quietly():
            self._prepare(options, kwargs)
        for split, counts in self.info.metadata.get("counts", {}).items():
            if counts["invalid"]:
                logger.warning("%s: skipped %d sentences that are not trees", split, counts["invalid"])

    def _prepare(self, options: tfds.download.DownloadConfig, kwargs: dict[str, Any]) -> None:
        stored = self._stored_metadata()
        default_dir = Path(self.data_dir_root) / "downloads" / "manual"
        manual_dir = Path(options.manual_dir or stored.get("manual_dir") or default_dir).expanduser().resolve()
        if sources := self._find_sources(manual_dir):
            origin = {"manual_dir": str(manual_dir), "fingerprint": fingerprint(sources, self.builder_config)}
            if stored and stored["fingerprint"] != origin["fingerprint"]:
                logger.info("%s: the source files have changed; building again", self.builder_config.name)
                with suppress(FileNotFoundError):  # another run is removing it too
                    self.data_path.rmtree()
            # A builder remembers the splits that it has read or written, so a new one does the work.
            self._reopened()._build(sources, origin, options, kwargs)
        elif options.manual_dir or not stored:
            self._report_missing(manual_dir)
            return
        self.info.read_from_directory(self.data_dir)
        self.info.metadata.update(self._stored_metadata())  # reading keeps the values that it had

    def _build(
        self, sources: Sources, origin: dict[str, str], options: tfds.download.DownloadConfig, kwargs: dict[str, Any]
    ) -> None:
        """TFDS builds in a folder of its own and renames that, or does nothing if the dataset is there."""
        self._sources, self._origin = sources, origin
        try:
            super().download_and_prepare(download_config=options, **kwargs)
        except Exception as error:
            if isinstance(error, OSError) and self._stored_metadata().get("fingerprint") == origin["fingerprint"]:
                return  # the renaming failed because another run had built the same files first
            # TFDS wraps what a generator raises; the user needs only the line that names the fault.
            cause: BaseException | None = error
            while cause is not None and not isinstance(cause, InputError):
                cause = cause.__cause__ or cause.__context__
            raise (cause or error) from None

    def _reopened(self) -> "SpmrlOracle":
        return type(self)(**self._arguments)

    def _stored_metadata(self) -> dict[str, Any]:
        """Of the dataset as it is on disk now, which another run may have changed; empty if there is none."""
        return dict(self._reopened().info.metadata)

    def _find_sources(self, manual_dir: Path) -> Sources:
        config = self.builder_config
        if config.language:
            return find_splits(manual_dir, config.language, "gold" if config.gold_tags else "pred")
        if not config.train:
            raise InputError(f"config {config.name} names neither a language nor training files")
        splits = {split: getattr(config, split) for split in ("train", "dev", "test")}
        return {k: [Path(path) for path in ([v] if isinstance(v, str) else v)] for k, v in splits.items() if v}

    def _report_missing(self, manual_dir: Path) -> None:
        language = self.builder_config.language
        if self._optional and any(find_splits(manual_dir, other, "pred") for other in LANGUAGES):
            logger.warning("skipping %s: not found in %s", language, manual_dir)
            return
        wanted = "SPMRL" if self._optional else self.builder_config.name
        raise InputError(f"no {wanted} data in {manual_dir}; give the folder that holds SPMRL 2014 as --manual_dir")

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator[tuple[int, dict[str, Any]]]]:
        self.info.metadata.update(self._origin, counts={})
        return {split: self._generate_examples(split) for split in self._sources}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        config = self.builder_config
        counts = self.info.metadata["counts"][split] = {"sentences": 0, "invalid": 0, "attardi_underivable": 0}
        for path in self._sources[split]:
            sentences = read_conll(path, config.encoding)
            shown = tqdm(sentences, f"reading {split}", unit=" sentences", leave=False, disable=None, delay=2)
            for number, sentence in enumerate(shown, 1):
                if not config.skip_invalid:
                    check_tree(sentence, number, " (--skip-invalid leaves such sentences out)")
                elif tree_fault(sentence.heads):
                    counts["invalid"] += 1
                    continue
                heads, labels = cast(list[int], sentence.heads), sentence.labels
                actions = {oracle: oracle_actions(oracle, heads, labels) for oracle in ORACLES}
                counts["attardi_underivable"] += not actions["attardi"]
                columns = {name: _text([getattr(w, field) for w in sentence]) for name, field in TEXT_COLUMNS.items()}
                tokens, sizes, spaces = zip(*sentence.tokens(), strict=True)
                example = {
                    **columns,
                    "heads": np.array(heads, np.int32),
                    "tokens": _text(tokens),
                    "token_sizes": np.array(sizes, np.int32),
                    "spaces": np.array(spaces),
                    "actions": {oracle: _text(names) for oracle, names in actions.items()},
                }
                yield counts["sentences"], example
                counts["sentences"] += 1
        if not counts["sentences"]:
            raise InputError(f"{self._sources[split][0]}: no valid sentences")


def fingerprint(sources: Sources, config: TreebankConfig) -> str:
    """Changes with the files' content and with how they are read."""
    contents = []
    for split, paths in sources.items():
        for path in paths:
            if not path.is_file():
                raise InputError(f"{path}: not a file")
            contents.append((split, digest(path)))
    return hashlib.sha256(repr((config.encoding, config.skip_invalid, contents)).encode()).hexdigest()


def _text(items: Sequence[str]) -> np.ndarray:
    return np.array(items, object)
