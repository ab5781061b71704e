"""The stage that trains the scorer: steps, dev checks, early stopping and checkpoints."""

import dataclasses
import logging
import math
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import tensorflow as tf
from tqdm import tqdm

from tfcharparse.errors import Error
from tfcharparse.models.scorer import Batch, Scorer
from tfcharparse.training.dev import DevSet
from tfcharparse.training.mix import Lessons
from tfcharparse.training.optimizer import OPTIMIZERS, Updater, assign
from tfcharparse.training.schedule import Schedule
from tfcharparse.training.workspace import Arrays, Workspace

CHECKS = 10  # in a run whose config does not say how often
BATCHES_AHEAD = 12
logger = logging.getLogger(__name__)


@dataclass
class Standing:
    step: int = 0
    best_score: float = -1.0
    checks_without_gain: int = 0


def fit(model: Scorer, lessons: Lessons, dev: DevSet, plan: Schedule, workspace: Workspace, name: str) -> None:
    """Leaves the model with the weights that scored best on dev, or with the last if there is no dev set.

    `name` is "model", or that of a teacher or a tagger. Each has its own checkpoint.
    """
    config, steps, progress = plan.config, plan.steps, Standing()
    optimizer, l2 = OPTIMIZERS[config.optimizer](config, steps, lessons.epoch_steps)
    updater = Updater(model, optimizer, steps, config.average, l2, plan.shares)
    check_every = config.check_every or math.ceil(steps / CHECKS)
    best: Arrays = []
    if saved := workspace.restore(name):
        progress, best = Standing(**saved[0]), saved[2]
        assign(updater.state, list(saved[1]))
        logger.info("resuming from step %d", progress.step)

    batches = _prefetched(lessons.batches(progress.step))
    writer = tf.summary.create_file_writer(str(workspace.logs), filename_suffix=workspace.log_suffix)
    losses: list[float] = []
    shown: dict[str, str] = {}
    with closing(batches), tqdm(total=steps, initial=progress.step, desc=name, unit="step", disable=None) as bar:
        while progress.step < steps and progress.checks_without_gain < (config.patience or math.inf):
            losses.append(updater(next(batches)))
            if not math.isfinite(losses[-1]):
                raise Error(f"training diverged at step {progress.step}; try a lower learning_rate")
            progress.step += 1
            bar.set_postfix({"loss": f"{losses[-1]:.3f}", **shown}, refresh=False)
            bar.update()
            if progress.step % check_every and progress.step < steps:
                continue

            with updater.averaged():
                scores = _dev_scores(dev)
                progress.checks_without_gain += 1
                if (score := scores.get(f"dev/{config.select_by}", progress.step)) > progress.best_score:
                    progress = Standing(progress.step, score)
                    best = [weight.numpy() for weight in model.trainable_weights]
            loss, losses = sum(losses) / len(losses), []
            with writer.as_default(progress.step):
                for figure, value in {"loss": loss, **scores}.items():
                    tf.summary.scalar(figure if name == "model" else f"{name}/{figure}", value)
            workspace.save(name, dataclasses.asdict(progress), [variable.numpy() for variable in updater.state], best)
            shown = {"dev LAS": f"{scores['dev/las']:.2f}"} if scores else {}
            if bar.disable:
                figures = "".join(f", {figure} {value}" for figure, value in shown.items())
                logger.info("step %d of %d: loss %.3f%s", progress.step, steps, loss, figures)
    writer.close()
    assign(model.trainable_weights, list(best))


def _prefetched(batches: Iterator[Batch]) -> Generator[Batch, None, None]:
    """Made on another thread, while a step runs."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, batches) for _ in range(BATCHES_AHEAD))
        while True:
            yield coming.popleft().result()
            coming.append(pool.submit(next, batches))
    finally:
        pool.shutdown(cancel_futures=True)


def _dev_scores(dev: DevSet) -> dict[str, float]:
    if not dev.gold:
        return {}
    scores = dev.score()
    return {"dev/uas": scores.uas, "dev/las": scores.las}
