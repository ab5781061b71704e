"""One update of a model: its optimiser, learning-rate schedule and weight averaging."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfcharparse.models.config import Config
from tfcharparse.models.scorer import Batch, Tensors
from tfcharparse.training.progress import Progress

WARM_UP = 0.04
LEAST_COMPILED_STEPS = 150  # for fewer, XLA takes longer to compile than it saves
Optimization = tuple[keras.optimizers.Optimizer, float]  # and the L2 penalty that goes with it


def _adamw(config: Config, steps: int, epoch_steps: float) -> Optimization:
    warm_up = max(1, round(WARM_UP * steps))

    def rate() -> tf.Tensor:
        step = tf.cast(optimizer.iterations, tf.float32)
        return config.learning_rate * tf.minimum((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))

    optimizer = keras.optimizers.AdamW(
        rate, config.weight_decay, config.momentum, 0.95, global_clipnorm=config.clip_norm
    )
    return optimizer, 0.0


def _sgd(config: Config, steps: int, epoch_steps: float) -> Optimization:
    rate = keras.optimizers.schedules.ExponentialDecay(config.learning_rate, config.decay_every, config.decay, True)
    return keras.optimizers.SGD(rate, config.momentum, global_clipnorm=config.clip_norm), config.weight_decay


def _plain_sgd(config: Config, steps: int, epoch_steps: float) -> Optimization:
    rate = keras.optimizers.schedules.InverseTimeDecay(config.learning_rate, epoch_steps, config.decay, True)
    return keras.optimizers.SGD(rate, weight_decay=config.weight_decay, global_clipnorm=config.clip_norm), 0.0


OPTIMIZERS = {"adamw": _adamw, "sgd": _sgd, "plain_sgd": _plain_sgd}


class Updater:
    """Calling it with a batch takes one step and returns the loss.

    Args:
        model: Has `gradients(batch)`, as a `Scorer` does.
        steps: How many will be taken.
        average: The memory of the weight average; 0 keeps none.
        l2: The penalty on dense and convolution kernels.
        shares: For each element of each weight, how much of its step it takes; by default all.
    """

    def __init__(
        self,
        model: keras.Model,
        optimizer: keras.optimizers.Optimizer,
        steps: int,
        average: float = 0.0,
        l2: float = 0.0,
        shares: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.model, self.optimizer, self.average, self.l2 = model, optimizer, average, l2
        self.uses_xla = model.uses_xla = steps >= LEAST_COMPILED_STEPS
        self.shares = [tf.Variable(share, trainable=False) for share in shares or ()]
        self.weights = model.trainable_weights
        self.optimizer.build(self.weights)
        self.averages = [tf.Variable(weight.numpy()) for weight in self.weights] if average else []
        self._step: Any = None

    @property
    def state(self) -> list[Any]:
        """Every variable that the next step depends on, random generators included."""
        return [*self.model.variables, *self.optimizer.variables, *self.averages]

    def __call__(self, batch: Batch) -> float:
        if self._step is None:
            dtypes = {name: tf.string if array.dtype == object else array.dtype for name, array in batch.items()}
            specs = {name: tf.TensorSpec([None] * array.ndim, dtypes[name]) for name, array in batch.items()}
            self._step = tf.function(self._update, input_signature=[specs], autograph=False)
        return float(self._step(batch))

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """The model holds its averaged weights, if it keeps any, for the duration."""
        live = [weight.numpy() for weight, _ in zip(self.weights, self.averages, strict=False)]
        assign(self.weights[: len(live)], self.averages)
        yield
        assign(self.weights[: len(live)], live)

    def _update(self, batch: Tensors) -> tf.Tensor:
        loss, gradients = self.model.gradients(batch)
        apply = tf.function(self._apply, jit_compile=self.uses_xla, autograph=False)
        apply([tf.convert_to_tensor(gradient) for gradient in gradients])
        return loss

    def _apply(self, gradients: list[tf.Tensor]) -> None:
        gradients = [
            gradient + 2 * self.l2 * weight if self.l2 and _is_penalised(weight) else gradient
            for gradient, weight in zip(gradients, self.weights, strict=True)
        ]
        step = tf.cast(self.optimizer.iterations, tf.float32)
        before = [tf.identity(weight) for weight, _ in zip(self.weights, self.shares, strict=False)]
        self.optimizer.apply(gradients, self.weights)
        for weight, old, share in zip(self.weights, before, self.shares, strict=False):
            weight.assign(old + share * (weight - old))
        # A plain mean at first, a moving average once that would remember longer.
        keep = tf.minimum(self.average, step / (step + 1))
        for average, weight in zip(self.averages, self.weights, strict=False):
            average.assign(keep * average + (1 - keep) * weight)


def take_steps(
    model: keras.Model, optimizer: keras.Optimizer, steps: int, batch: Callable[[], Batch], name: str
) -> None:
    """Trains a small model, with no dev checks or checkpoints."""
    updater = Updater(model, optimizer, steps)
    with Progress(name, steps, "step") as progress:
        for _ in range(steps):
            updater(batch())
            progress.advance()


def assign(variables: list[Any], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _is_penalised(weight: keras.Variable) -> bool:
    return weight.name.startswith("kernel") and "lstm_cell" not in weight.path
