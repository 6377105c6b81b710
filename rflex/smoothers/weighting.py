"""Keeps the unit of the weights, and rows without weight, from changing a smooth."""

import math

import numpy as np


def near_one(weights: np.ndarray) -> np.ndarray:
    """The weights in a unit that suits a smoother's fixed thresholds. A power of 4 changes no rounding."""
    mean = weights.sum() / np.count_nonzero(weights)
    if 0.25 <= mean <= 4:
        return weights
    if ((weights == weights.max()) | (weights == 0)).all():
        return np.sign(weights)
    return np.ldexp(weights, -2 * round(math.log(mean, 4)))


def agrees(fitted: np.ndarray, right: np.ndarray, y: np.ndarray, weights: np.ndarray, share: float = 0.01) -> bool:
    """Whether R's fit is within a `share` of the response's spread of the right one, so that its digits are kept.

    The rows run along the last axis.
    """
    centred = y - np.average(y, axis=-1, weights=weights, keepdims=True)
    return bool(np.sum((fitted - right) ** 2 @ weights) <= share**2 * np.sum(centred**2 @ weights))
