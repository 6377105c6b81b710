"""A response as a fit keeps it, and as the grower reads it."""

from dataclasses import dataclass

import numpy as np

ANOVA, GINI, INFORMATION, POISSON = range(4)  # the rules of _records.pxd
LEAST_MEAN_COUNT = 0.125


@dataclass(frozen=True, eq=False)
class Observed:
    """`y` holds numbers less any offset, events, or classes from 0. Only events have an `exposure`."""

    y: np.ndarray
    weights: np.ndarray | None
    exposure: np.ndarray | None = None

    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def row_exposures(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.exposure is None else self.exposure

    def weight_of_one_case(self) -> float:
        """R takes weights for numbers of cases. Those that are too small to be such are measured by their mean."""
        mean = 1.0 if self.weights is None else float(self.weights.sum() / np.count_nonzero(self.weights))
        return mean if mean < LEAST_MEAN_COUNT else 1.0


@dataclass(eq=False)
class Scoring:
    """`Data` in _records.pxd explains the names."""

    rule: int
    weights: np.ndarray
    mass: np.ndarray
    amount: np.ndarray
    y: np.ndarray | None = None
    exposure: np.ndarray | None = None
    shrink: float = 0.0
    judges_roots: bool = False  # held-out counts are compared on the scale of square roots
    width: int = 1
    classes: np.ndarray | None = None
    loss: np.ndarray | None = None
    unit_loss: bool = False
    class_mass: np.ndarray | None = None
    class_scale: np.ndarray | None = None
