"""The multivariate normal family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from rflex.arguments import as_count, public
from rflex.columns.column import Column
from rflex.families.calculus import Term
from rflex.families.general.family import GeneralFamily, Regressions, Value
from rflex.families.general.likelihood import Design
from rflex.families.series import Series
from rflex.families.series_plans import indices_of
from rflex.formatting.named_list import NamedList


@dataclass(frozen=True, repr=False)
class MultivariateNormal(GeneralFamily):
    """The precision matrix is R'R. The extra parameters are R's upper triangle by rows, with logs on the diagonal."""

    extras: tuple[float, ...] = ()

    residual_types = ("deviance", "response")
    optimizer = "bfgs"
    takes_offsets = False
    has_many_responses = True
    has_row_scores = False

    @property
    def extra_names(self) -> list[str]:
        return [f"R.{number + 1}" for number in range(len(indices_of(self.n_predictors, 2)))]

    @property
    def data(self) -> NamedList:
        """Holds the fitted `R`."""
        if not self.extras:
            raise AttributeError("only the family of a fitted model has data")
        root = np.zeros((self.n_predictors,) * 2)
        root[np.triu_indices(len(root))] = self.extras
        np.fill_diagonal(root, np.exp(root.diagonal()))
        return NamedList(R=root)

    def read(self, responses: Sequence[Column], weights: np.ndarray | None) -> np.ndarray:
        y = np.column_stack([GeneralFamily.read(self, [column], None) for column in responses])
        if np.linalg.eigvalsh(np.corrcoef(y.T))[0] < 1e-12:
            raise ValueError(f"the responses {', '.join(column.name for column in responses)} are linearly dependent")
        return y

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        return eta

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        """As in R, it leaves out the constant."""
        count = self.n_predictors
        entries = dict(zip(indices_of(count, 2), eta[count:]))
        residuals, terms = [y[:, a] - eta[a] for a in range(count)], []
        for a in range(count):
            products = (entries[a, b] * residuals[b] for b in range(a + 1, count))
            terms.append(entries[a, a] - reduce(add, products, np.exp(entries[a, a]) * residuals[a]) ** 2 / 2)
        return reduce(add, terms)

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        pairs = indices_of(self.n_predictors, 2)
        for a, values in enumerate(y.T):
            spread = np.sqrt(np.mean(np.square(values - regressions.fit(a, values))))
            regressions.fit_plainly(self.n_predictors + pairs.index((a, a)), np.full(len(y), -np.log(spread)))

    def fitted_to(self, y: np.ndarray, design: Design, beta: np.ndarray) -> Self:
        return replace(self, extras=tuple(design.moves(beta, slice(1))[self.n_predictors :, 0].tolist()))

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        return y - mu if kind == "response" else (y - mu) @ self.data["R"].T

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return float(np.square((y - y.mean(axis=0)) @ self.data["R"].T).sum())


@public
def mvn(d: int = 2) -> MultivariateNormal:
    """The multivariate normal family for `gam`, with a formula for each response and one covariance matrix.

    The covariance of a fit is the inverse of R'R, where R is `fit.family.data.R`.

    Parameters
    ----------
    d : int
        The number of responses.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> gam(["upo3 ~ s(sbtp)", "hmdt ~ s(dgpg)"], data("ozone"), family=mvn(d=2)).family.data.R.shape
    (2, 2)
    """
    return MultivariateNormal("Multivariate normal", ("",) * as_count(d, "d", minimum=2))
