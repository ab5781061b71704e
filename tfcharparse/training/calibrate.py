"""The stage that fits confidence to the dev set."""

import logging

import numpy as np

from tfcharparse.training.dev import DevSet
from tfcharparse.treebank.sentence import EMPTY

RIDGE = 1.0
TUNED_RIDGE = 200.0  # a few dev sentences must not undo what a whole dev set has shown
NEWTON_STEPS = 25
logger = logging.getLogger(__name__)


def calibrate(dev: DevSet) -> None:
    """A logistic regression on whether head and label are right, drawn towards the weights that the model has."""
    if not dev.gold:
        return
    logger.info("calibrating confidence")
    parsed, features = dev.parse_with_features()
    pairs = (pair for both in zip(dev.gold, parsed, strict=True) for pair in zip(*both, strict=True))
    right = np.array([truth.head == found.head and truth.label in (found.label, EMPTY) for truth, found in pairs])
    prior = dev.model.calibration.numpy().astype(np.float64)
    ridge, weights = TUNED_RIDGE if prior.any() else RIDGE, prior.copy()
    for _ in range(NEWTON_STEPS):
        chance = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * chance * (1 - chance)) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (chance - right) + ridge * (weights - prior))
    dev.model.calibration.assign(weights.astype(np.float32))
