"""The generalized linear models that `glm=` fits on the selected terms, one for each response."""

from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_count, as_number, as_options
from rflex.families.exponential import as_family
from rflex.families.family import Family, Response
from rflex.hints import Options
from rflex.linear.irls import Control, irls, null_deviance
from rflex.mars.state import EarthGlm, EarthState, Glms
from rflex.state import present

STATISTICS = ("nulldev", "df", "dev", "df", "devratio", "AIC", "iters", "converged")


@dataclass(frozen=True, eq=False)
class GlmProblem:
    """`y` has a row for each response, or the successes and the failures if `is_pair`."""

    family: Family
    control: Control
    y: np.ndarray
    is_pair: bool
    weights: np.ndarray | None
    offset: np.ndarray | None

    @classmethod
    def of(cls, state: EarthState, glm: EarthGlm) -> "GlmProblem":
        rows = present(state.per_row)
        y = rows.y if rows.pair_counts is None else rows.pair_counts
        return cls(glm.family, Control(glm.epsilon, glm.maxit), y, glm.is_pair, rows.given_weights, rows.offset)

    def responses(self) -> list[Response]:
        return [self.family.prepare(y, self.weights) for y in ([self.y.T] if self.is_pair else self.y)]

    def take(self, rows: np.ndarray) -> "GlmProblem":
        weights = None if self.weights is None else self.weights[rows]
        offset = None if self.offset is None else self.offset[rows]
        return GlmProblem(self.family, self.control, self.y[:, rows], self.is_pair, weights, offset)


def glm_problem(glm: Options, y: np.ndarray, weights: np.ndarray | None, offset: np.ndarray | None) -> GlmProblem:
    if not hasattr(glm, "keys") or "family" not in glm:
        raise TypeError(f"glm must be a dict with a family, such as glm={{'family': binomial}}; got {glm!r}")
    options = as_options(glm, ("family", "control", "epsilon", "maxit"), "glm")
    options = as_options(options.get("control"), ("epsilon", "maxit", "trace"), "glm's control") | options
    family = as_family(options["family"])
    epsilon = as_number(options.get("epsilon", 1e-8), "glm's epsilon", above=0)
    control = Control(epsilon, as_count(options.get("maxit", 25), "glm's maxit", minimum=1), bool(options.get("trace")))
    is_counts = family.is_binomial and len(y) == 2 and y.min() >= 0 and not (y % 1).any()
    problem = GlmProblem(family, control, y, bool(is_counts and y.sum(axis=0).max() > 1), weights, offset)
    if not problem.is_pair:
        family.check_range(y.ravel(), "the response")
    return problem


def fit_glms(problem: GlmProblem, columns: np.ndarray) -> Glms:
    """`columns` has a row for each term."""
    family, parts = problem.family, []
    for response in problem.responses():
        y, weights = response.y, response.weights
        fit = irls(columns.T, response, family, problem.offset, problem.control)
        null = null_deviance(response, family, problem.offset, True, problem.control, fit.mu)
        n_used, rank = np.count_nonzero(weights), fit.solution.rank
        aic = family.aic(y, response.trials, fit.mu, weights, fit.deviance) + 2 * rank
        ratio = 1 - fit.deviance / null if null else np.nan
        statistics = (null, n_used - 1, fit.deviance, n_used - rank, ratio, aic, fit.iterations, fit.converged)
        dispersion = family.dispersion
        if not family.has_fixed_dispersion and n_used > rank:
            dispersion = fit.working_weights @ family.residuals("working", y, fit.mu, fit.eta) ** 2 / (n_used - rank)
        parts.append((fit.coefficients, np.diag(fit.solution.covariance()), statistics, dispersion))
    coefficients, variances, rows, dispersions = map(np.array, zip(*parts))
    return Glms(coefficients.T, variances.T, rows, dispersions)
