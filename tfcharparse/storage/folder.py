"""A model folder: JSON, and a SavedModel that holds the only copy of the weights. There is no pickle."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.protobuf import saved_model_pb2

from tfcharparse.errors import ModelError
from tfcharparse.graph.frozen import WEIGHT_PREFIX, Frozen
from tfcharparse.graph.saved_model import signature_names, write_saved_model
from tfcharparse.models.config import Config
from tfcharparse.models.pipeline import Pipeline, lemma_categories
from tfcharparse.models.scorer import Scorer, create_scorer, scorer_type
from tfcharparse.models.vocabularies import Vocabularies
from tfcharparse.models.words import ContextEncoder, spelling_of
from tfcharparse.storage import format_1, format_2
from tfcharparse.storage.manifest import (
    EXPORT_MANIFEST,
    MODEL_MANIFEST,
    SAVED_MODEL,
    checksums,
    dump_manifest,
    read_manifest,
    verify,
)
from tfcharparse.text.edits import Edits
from tfcharparse.text.rewriter import Rewriter
from tfcharparse.text.tokenizer import TextVocabularies, Tokenizer


def write_model(
    pipeline: Pipeline, context: ContextEncoder, folder: Path, info: Mapping[str, Any], other_files: Sequence[str] = ()
) -> None:
    """Into an empty folder. The manifest lists its files, with `other_files` that the caller adds."""
    export = folder / SAVED_MODEL
    described = {
        "tag_column": pipeline.first_reader.tag_column,
        "reads_text": pipeline.tokenizer is not None,
        "text_ops": bool(context.encoders),
        "signatures": signature_names(pipeline),
        "info": info,
    }
    write_saved_model(Frozen(pipeline, context), export, dump_manifest(described))
    sums = checksums(export)
    (export / EXPORT_MANIFEST).parent.mkdir()
    (export / EXPORT_MANIFEST).write_text(dump_manifest({**described, "checksums": sums}), encoding="utf-8")

    content = _described(pipeline.scorer)
    for name, part in vars(pipeline).items():
        if part not in (None, pipeline.scorer):
            content[name] = _described(part) if name == "tagger" else vars(part.known)
    if pipeline.lemmatizer is not None:
        content["lemmatizer"] = {**content["lemmatizer"], "evidence": pipeline.lemmatizer.evidence.name}
    content["checksums"] = {f"{SAVED_MODEL}/{name}": value for name, value in sums.items()}
    written = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file()]
    content["files"] = [MODEL_MANIFEST, *written, *other_files]
    (folder / MODEL_MANIFEST).write_text(dump_manifest(content), encoding="utf-8")


def _described(scorer: Scorer) -> dict[str, Any]:
    config = scorer.settings.as_dict()
    return {"scorer": config.pop("scorer"), "config": config, "vocabularies": scorer.known.as_dict()}


def _scorer(described: Mapping[str, Any]) -> Scorer:
    return create_scorer(_config(described), Vocabularies.from_dict(described["vocabularies"]))


def load_config(folder: Path) -> Config:
    content = _read(folder)
    with _reading(folder / MODEL_MANIFEST):
        return _config(content)


def load_model(folder: Path) -> Pipeline:
    """A model folder of any format version, ready to be trained further."""
    content = _read(folder)
    verify(folder, content)
    with _reading(folder):
        constants = _constants(folder / SAVED_MODEL) if content["format_version"] > 1 else {}
        if isinstance(name := content.get("lemmatizer", {}).get("evidence"), str):
            content["lemmatizer"]["evidence"] = tf.make_ndarray(constants[name])[:-1].tolist()
    with _reading(folder / MODEL_MANIFEST):
        networks = Pipeline(_scorer(content), tagger=_scorer(content["tagger"]) if "tagger" in content else None)
        known = networks.first_reader.known
        spelling = spelling_of(known)

        def rewriter(name: str, categories: Sequence[int]) -> Rewriter | None:
            return Rewriter(Edits(**content[name]), categories, spelling) if name in content else None

        pipeline = Pipeline(
            networks.scorer,
            Tokenizer(TextVocabularies(**content["tokenizer"]), spelling) if "tokenizer" in content else None,
            rewriter("expander", [0]),
            rewriter("lemmatizer", lemma_categories(known.tags)),
            networks.tagger,
        )
    with _reading(folder):
        if content["format_version"] == 1:
            format_1.load_weights(pipeline, folder)
        else:
            _load_weights(pipeline, constants, folder / SAVED_MODEL)
    return pipeline


def _read(folder: Path) -> dict[str, Any]:
    if not (folder / MODEL_MANIFEST).is_file():
        raise ModelError(f"{folder}: not a model folder (an export holds too little for this)")
    content = read_manifest(folder / MODEL_MANIFEST)
    with _reading(folder / MODEL_MANIFEST):
        for upgrade in (format_1.upgraded, format_2.upgraded)[content["format_version"] - 1 :]:
            content = upgrade(content)
    return content


def _config(content: Mapping[str, Any]) -> Config:
    return scorer_type(content["scorer"]).config_type.from_dict({**content["config"], "scorer": content["scorer"]})


def _constants(export: Path) -> dict[str, TensorProto]:
    graph = saved_model_pb2.SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    nodes = (node for function in graph.library.function for node in function.node_def if node.op == "Const")
    return {node.name.rpartition("/")[2]: node.attr["value"].tensor for node in nodes}


def _load_weights(pipeline: Pipeline, constants: Mapping[str, TensorProto], export: Path) -> None:
    """Each is a named constant of the graph or, if it is too large for that, a variable."""
    for name, weight in pipeline.weights().items():
        value: np.ndarray
        if WEIGHT_PREFIX + name in constants:
            value = tf.make_ndarray(constants[WEIGHT_PREFIX + name])
        else:
            value = tf.train.load_variable(
                str(export / "variables/variables"), f"resources/{name}/.ATTRIBUTES/VARIABLE_VALUE"
            )
        weight.assign(value)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ModelError(f"{path}: damaged model: it lacks {error}") from None
    except (OSError, ValueError, TypeError, ImportError, DecodeError, tf.errors.OpError) as error:
        raise ModelError(f"{path}: damaged model: {str(error).splitlines()[0]}") from None
