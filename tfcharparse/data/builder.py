"""The TFDS dataset `spmrl_oracle`: trees with the oracle actions that build them."""

import dataclasses
import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import tensorflow_datasets as tfds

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


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would send the dataset's name to Google's bucket, which does not have it."""


class SpmrlOracle(tfds.core.GeneratorBasedBuilder):
    """Builds again whenever the source files have changed."""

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
        self._manual_dir: str | None = None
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
        return _LocalInfo(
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
        built = dict(self.info.metadata) if self.is_prepared() else {}
        default_dir = Path(self.data_dir_root) / "downloads" / "manual"
        manual_dir = Path(options.manual_dir or built.get("manual_dir") or default_dir).expanduser().resolve()
        sources = self._find_sources(manual_dir)
        if not sources:
            if not built or options.manual_dir:
                self._report_missing(manual_dir)
            return
        if built and built["fingerprint"] != fingerprint(sources, self.builder_config):
            logger.info("%s: the source files have changed; building again", self.builder_config.name)
            self.data_path.rmtree()
            # A builder remembers the splits that it has read, so a new one does the work.
            options = dataclasses.replace(options, manual_dir=manual_dir)
            fresh = type(self)(config=self.builder_config, data_dir=self.data_dir_root)
            fresh.download_and_prepare(download_config=options, **kwargs)
            self.info.set_splits(fresh.info.splits)
            self.info.metadata.update(fresh.info.metadata)
            return
        self._sources, self._manual_dir = sources, str(manual_dir)
        try:
            super().download_and_prepare(download_config=options, **kwargs)
        except Exception as error:
            # TFDS wraps what a generator raises; the user needs only the line that names the fault.
            cause: BaseException | None = error
            while cause is not None and not isinstance(cause, InputError):
                cause = cause.__cause__ or cause.__context__
            raise (cause or error) from None
        for split, counts in self.info.metadata["counts"].items():
            logger.info("%s: %s", split, ", ".join(f"{count} {name}" for name, count in counts.items()))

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
        self.info.metadata.update(
            manual_dir=self._manual_dir, fingerprint=fingerprint(self._sources, self.builder_config), counts={}
        )
        return {split: self._generate_examples(split) for split in self._sources}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        config = self.builder_config
        counts = self.info.metadata["counts"][split] = {"sentences": 0, "invalid": 0, "attardi_underivable": 0}
        for path in self._sources[split]:
            for number, sentence in enumerate(read_conll(path, config.encoding), 1):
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
    contents = [(split, digest(path)) for split, paths in sources.items() for path in paths]
    return hashlib.sha256(repr((config.encoding, config.skip_invalid, contents)).encode()).hexdigest()


def _text(items: Sequence[str]) -> np.ndarray:
    return np.array(items, object)
