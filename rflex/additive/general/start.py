"""R's starting coefficients and smoothing parameters for a general family.

R's recipe mixes the original penalties with coordinates that make each a partial identity. Its result then depends on
the signs of eigenvectors, which rounding decides, so this lands among R's own starts and not on one of them.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.linalg import block_diag, lapack

from rflex.additive.fitting.penalties import NULL_LEVEL, eigen
from rflex.additive.fitting.solution import cholesky
from rflex.additive.general.task import GeneralTask
from rflex.additive.setup.links import Penalty
from rflex.families.calculus import Term
from rflex.numerics.gram import weighted_gram


class StartingFit:
    """The `Regressions` of a family's start. `penalty_of(a)` is the penalty on the coordinates of predictor a."""

    def __init__(self, start: "Start", penalty_of: Callable[[int], np.ndarray]) -> None:
        self.task, self.grams, self.penalty_of = start.task, start.grams, penalty_of
        self.beta = np.zeros(start.task.spread.shape[1])
        start.task.family.start(start.task.y, self)

    def fit(self, predictor: int, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        x = self.task.design.columns[predictor]
        gram = self.grams[predictor] if weights is None else weighted_gram(x.T, weights)
        system = gram + self.penalty_of(predictor) if len(x) else gram
        return self._set(predictor, system, values, 1.0 if weights is None else weights)

    def fit_plainly(self, predictor: int, values: np.ndarray) -> np.ndarray:
        return self._set(predictor, self.grams[predictor], values)

    def _set(self, predictor: int, system: np.ndarray, values: np.ndarray, weights: Term = 1.0) -> np.ndarray:
        x, given = self.task.design.columns[predictor], self.task.offsets[predictor]
        offset = 0.0 if given is None else given
        own = _solve(system, x @ ((values - offset) * weights)) if len(x) else np.zeros(0)
        self.beta[self.task.used[predictor]] = own
        return own @ x + offset

    def predictors(self) -> np.ndarray:
        return self.task.design.predictors(self.task.spread @ self.beta)


def _solve(system: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For a positive semi-definite system."""
    factor = cholesky(system, 1e-11 * system.diagonal() + 1e-300)
    return np.zeros_like(right) if factor is None else lapack.dpotrs(factor, right)[0]


class Start:
    def __init__(self, task: GeneralTask) -> None:
        self.task, self.grams = task, [x @ x.T for x in task.design.columns]

    def coefficients(self, rho: np.ndarray) -> np.ndarray:
        """In the basis, from regressions under the penalty at `rho`."""
        penalty, used = self.task.basis.at(rho), self.task.used
        back = np.eye(len(penalty.diagonal)) if penalty.transform is None else np.linalg.inv(penalty.transform)
        total = back.T * penalty.diagonal @ back
        return StartingFit(self, lambda a: total[used[a]][:, used[a]]).beta

    def rho(self) -> np.ndarray:
        """From the information at lightly penalised regressions."""
        task = self.task
        if not task.basis.n_free:
            return np.zeros(0)
        beta = StartingFit(self, self._light_ridge).beta
        found = task.likelihood.expansion(task.spread @ beta)
        return self.rho_for(block_diag(*self.grams) if found is None else found.information)

    def rho_for(self, information: np.ndarray) -> np.ndarray:
        """Each penalty is made 0.3 of the size of an `information`, which is in the coordinates of the design."""
        wanted = [0.3 * np.abs(Z.T @ information @ Z).max() / size or 1.0 for Z, size in self._gauges]
        return self.task.basis.free_parameters(np.log(wanted))

    def _terms(self) -> Iterator[tuple[list[Penalty], bool]]:
        """The penalties of each term, and whether they are several on separate coefficients."""
        for _, group in groupby(self.task.setup.penalties, lambda penalty: penalty.columns.start):
            penalties = list(group)
            yield penalties, len(penalties) > 1 and np.sum([p.matrix.any(axis=0) for p in penalties], axis=0).max() == 1

    @cached_property
    def _gauges(self) -> list[tuple[np.ndarray, float]]:
        """For each penalty, the directions in the design along which sizes are compared, and its own size."""
        to_design, gauges = self.task.spread @ self.task.basis.backward @ self.coordinates, []
        for penalties, is_split in self._terms():
            for penalty in penalties:
                own = np.flatnonzero(penalty.matrix.any(axis=0)) if is_split else slice(None)
                matrix, directions = penalty.matrix[own][:, own], to_design[:, penalty.columns][:, own]
                if penalty.rank < len(matrix):
                    chosen = matrix[:, lapack.dpstrf(matrix)[1][: penalty.rank] - 1]
                    matrix, directions = chosen.T @ matrix @ chosen, directions @ chosen
                gauges.append((directions, np.abs(matrix).max()))
        return gauges

    @cached_property
    def coordinates(self) -> np.ndarray:
        """R's coefficients are this matrix times those that it fits."""
        whole = np.eye(self.task.terms.n_columns)
        for penalties, is_split in self._terms():
            block = whole[penalties[0].columns, penalties[0].columns]
            if len(penalties) > 1 and not is_split:
                block[:] = eigen(np.sum([penalty.matrix for penalty in penalties], axis=0))[1][:, ::-1]
                continue
            for penalty in penalties:
                own = np.flatnonzero(penalty.matrix.any(axis=0)) if is_split else np.arange(len(block))
                matrix = penalty.matrix[own][:, own]
                values, vectors = matrix.diagonal(), np.eye(len(own))
                if np.count_nonzero(matrix) > np.count_nonzero(values):
                    values, vectors = (part[..., ::-1] for part in eigen(matrix))
                    values[penalty.rank :] = 0
                block[own[:, None], own] = vectors / np.sqrt(np.where(values > 0, values, 1))
        return whole

    @cached_property
    def _balanced_root(self) -> np.ndarray:
        """E, where E'E is the sum of the penalties, each divided by its norm."""
        root = np.zeros_like(self.coordinates)
        for penalties, _ in self._terms():
            values, vectors = eigen(np.sum([p.matrix / np.linalg.norm(p.matrix) for p in penalties], axis=0))
            values[values <= NULL_LEVEL * values[-1]] = 0
            root[penalties[0].columns, penalties[0].columns] = (vectors * np.sqrt(values)).T
        return root[root.any(axis=1)]

    def _light_ridge(self, predictor: int) -> np.ndarray:
        """A multiple of E'E that takes a little of the freedom of a predictor's regression."""
        task, gram = self.task, self.grams[predictor]
        columns, used = task.columns[predictor], task.used[predictor]
        root, coordinates = self._balanced_root[:, columns], self.coordinates[columns][:, columns]
        if not root.any():
            return np.zeros_like(gram)
        to_own = task.basis.backward[used][:, columns] @ coordinates
        factor, _, rank, _ = lapack.dpstrf(to_own.T @ gram @ to_own)
        size = 0.01 * np.abs(np.triu(factor[:rank])).sum(axis=0).max() / np.abs(root).sum(axis=0).max()
        n_penalised, rank = min(int(root.any(axis=0).sum()), len(root)), max(rank, len(used) - len(root))
        root = root @ np.linalg.solve(coordinates, task.basis.forward[columns][:, used])
        penalty = root.T @ root
        for factor, limit in (10, rank - 0.1 * n_penalised), (0.2, 0.85 * rank):
            for _ in range(30):
                if (np.trace(_solve(gram + size**2 * penalty, gram)) > limit) != (factor > 1):
                    break
                size *= factor
        return size**2 * penalty
