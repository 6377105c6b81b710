"""R's search for the least GCV or UBRE of least squares, where random effects are eliminated."""

import numpy as np

from rflex.additive.fitting._gcv import SearchOf
from rflex.additive.fitting.criteria import PredictionError
from rflex.additive.fitting.solution import FitFailure
from rflex.additive.smooths.structured import Matrix


class GroupedSearch:
    """It reports as the compiled `Search` does, of the last point scored."""

    def __init__(self, criterion: PredictionError) -> None:
        self.criterion = criterion

    def minimise(
        self, rho: np.ndarray, tolerance: float, trials: int, unit: float
    ) -> tuple[float, int, float, bool, bool]:
        search = SearchOf(len(rho), self._score, lambda: self.criterion.slopes(self.point)[:2])
        result = search.minimise(rho, tolerance, trials, unit)
        self.score_calls = search.score_calls
        return result

    def _score(self, rho: np.ndarray) -> float:
        try:
            self.point = self.criterion.at(rho)
        except FitFailure:
            if not hasattr(self, "point"):
                raise
            return np.inf
        return self.point.score

    @property
    def coefficients(self) -> np.ndarray:
        return self.point.solution.beta

    @property
    def inverse(self) -> Matrix:
        return self.point.solution.inverse

    @property
    def rss(self) -> float:
        return self.point.solution.deviance

    @property
    def edf(self) -> float:
        return self.point.solution.edf
