"""The multinomial logistic family."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from rflex.arguments import as_count
from rflex.base.distributions import runif
from rflex.columns.column import Column
from rflex.families.family import Sampler
from rflex.families.general.family import GeneralFamily, Regressions, Value
from rflex.families.series import Series


@dataclass(frozen=True, repr=False)
class Multinomial(GeneralFamily):
    """Class 0 is the baseline, and each other class has a predictor."""

    residual_types = ("deviance",)
    predicts_parameters = False

    def _factor_numbers(self, response: Column, label: str) -> np.ndarray:
        raise ValueError(f"{label} is a factor; multinom needs its codes, from 0 to K, as in as.numeric(y) - 1")

    def check_range(self, y: np.ndarray, label: str) -> None:
        classes = np.arange(self.n_predictors + 1)
        self._require(y, np.isin(y, classes), label, f"must be a whole number from 0 to K = {classes[-1]}")
        if len(absent := np.setdiff1d(classes, y)):
            raise ValueError(f"{label} has no row of class {absent[0]}; number the classes that occur from 0 to K")

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        return eta

    def _odds(self, eta: Sequence[Value]) -> tuple[np.ndarray, list[Value], Value]:
        """The largest predictor, and the odds against it: those of the classes after the first, and the total."""
        top = np.max([values.value if isinstance(values, Series) else values for values in eta], axis=0, initial=0)
        odds = [np.exp(values - top) for values in eta]
        return top, odds, reduce(add, odds) + np.exp(-top)

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        top, _, total = self._odds(eta)
        return reduce(add, (values * (y == k) for k, values in enumerate(eta, 1))) - top - np.log(total)

    def score_shift(self, y: np.ndarray) -> float:
        return float(np.count_nonzero(y == 0))

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        for predictor in range(self.n_predictors):
            regressions.fit(predictor, np.where(y == predictor + 1, 3.0, -3.0))

    @property
    def response_bounds(self) -> tuple[float, float]:
        return 0, 1

    def predictions(self, *eta: Value) -> Sequence[Value]:
        top, odds, total = self._odds(eta)
        shares = [np.exp(-top) / total]
        for values in odds:
            shares.append(values / total)
        return shares

    def deviance_signs(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.where(np.argmax([np.zeros(len(y)), *eta], axis=0) == y, 1.0, -1.0)

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        counts = np.unique(y, return_counts=True)[1]
        return float(-2 * counts @ np.log(counts / len(y)))

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        cumulative = np.cumsum(self.predictions(*mu.reshape(len(mu), -1).T), axis=0)[:-1]
        return lambda: (cumulative < runif(len(mu))).sum(axis=0)


def multinomial(K: int = 1) -> Multinomial:
    """mgcv's `multinom`, for classes numbered from 0 to K."""
    return Multinomial("multinom", ("",) * as_count(K, "K", minimum=1))
