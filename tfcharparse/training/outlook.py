"""What a run says before its long work begins: what it will download, and about how long it will take."""

import logging
import math
import timeit

import numpy as np

from tfcharparse.data.unlabelled import TextDataset, TextFile
from tfcharparse.errors import InputError
from tfcharparse.models.config import BiLSTMConfig, Config
from tfcharparse.models.representations.transformer import XLM_R, XLM_R_LARGE
from tfcharparse.models.scorers.joint import steps_for
from tfcharparse.training.mix import treebank_share
from tfcharparse.training.options import Options

BYTES_PER_WORD = 7  # spaces would not do for every script
# Words a second on two Zen 3 cores, with the presets' sizes.
TEACHER_PACE, LABELLING_PACE, STUDENT_PACE = 2300, 600, 11_000
PRODUCT_PACE = 140e9  # operations a second in a matrix product, on the same two cores
LARGE_SLOWNESS = 3  # how many times as long labelling takes with XLM-R large
DOWNLOAD_SIZES = {XLM_R: " (1.1 GB)", XLM_R_LARGE: " (2.2 GB)"}
logger = logging.getLogger(__name__)


def announce_downloads(options: Options, configs: list[Config]) -> None:
    parts = [part for config in configs for part in config.representations]
    # A model that is fine-tuned has its subwords already.
    sources = {part.source for part in parts if part.is_contextual or not options.init_from}
    for source in sorted(source for source in sources if source and source.startswith("hf://")):
        logger.info("will download %s%s, unless it is in the cache", source, DOWNLOAD_SIZES.get(source, ""))
    for text in options.texts:
        if isinstance(text, TextDataset):
            logger.info("will download all of %s, unless it is in TFDS's folder", text.name)


def announce_distillation(options: Options, teacher: Config, student: Config, treebank_words: int) -> None:
    """This reads the text, so a bad line shows now and not in an hour."""
    size = 0
    for text in options.texts:
        for line in text.lines():
            size += len(line.strip().encode())
            if not isinstance(text, TextFile) and size > options.most_words * BYTES_PER_WORD:
                break
    if not size:
        raise InputError(f"{options.text_name}: no sentences")
    words = min(size / BYTES_PER_WORD, options.most_words)
    epoch_words = words + treebank_share(words, treebank_words, student).passes * treebank_words
    is_large = any(part.source == XLM_R_LARGE for part in teacher.representations if part.is_contextual)
    stages = {
        "train a teacher": 0 if options.teacher else _words_seen(teacher, treebank_words) / TEACHER_PACE,
        "label the text": words / LABELLING_PACE * (LARGE_SLOWNESS if is_large else 1),
        "train the student": _words_seen(student, epoch_words) / STUDENT_PACE,
    }
    slowness = _machine_slowness()
    minutes = {stage: math.ceil(slowness * seconds / 60) for stage, seconds in stages.items() if seconds}
    parts = ", ".join(f"{count} to {stage}" for stage, count in minutes.items())
    logger.info("the whole run takes about %d minutes: %s", sum(minutes.values()), parts)


def _machine_slowness() -> float:
    """How many times as long this machine takes. At least 1: a product uses more cores than training can."""
    size = 2000
    matrix = np.ones((size, size), np.float32)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=3))
    return max(1.0, PRODUCT_PACE * seconds / (2 * size**3))


def _words_seen(config: Config, words: float) -> float:
    assert isinstance(config, BiLSTMConfig)
    return (config.steps or steps_for(words / config.batch_words, config)) * config.batch_words
