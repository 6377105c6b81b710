"""From a model's set-up to its estimates: what gam and bam share, and gam's two searches."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from rflex.additive._gcv import Search
from rflex.additive.autocorrelation import Autocorrelation
from rflex.additive.criteria import Criterion, MarginalLikelihood, PredictionError
from rflex.additive.derivatives import is_extended, mean_derivatives
from rflex.additive.identify import Aliasing, identified, is_well_conditioned
from rflex.additive.inference import Estimate, assemble
from rflex.additive.model import Gam
from rflex.additive.newton import minimise
from rflex.additive.penalties import PenaltyBasis
from rflex.additive.row_terms import Rows
from rflex.additive.saturated import saturated_likelihood
from rflex.additive.solution import LeastSquares, Pirls
from rflex.base.named_list import NamedList
from rflex.language.arguments import warn
from rflex.language.call import Call
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import single_threaded_blas

# Below this many coefficients BLAS's threads cost more than they save.
THREADED_COLUMNS = 400
HELD_BYTES = 2**28


class Task:
    """One model to fit. `scale` is 0 if it is unknown, and `weights` is None if all are 1."""

    errors: Autocorrelation | None = None

    def __init__(
        self, call: Call, setup: Any, family: Any, method: str, scale: float, gamma: float, control: NamedList
    ) -> None:
        frame, width = setup.frame, setup.matrix.n_columns
        if frame.n_rows < 2:
            raise ValueError("there is only one row, which is not enough to fit a model")
        require_memory(
            8 * width**2 * (12 + 3 * len(setup.penalties) * (not family.is_least_squares)), "the model's size"
        )
        self.call, self.setup, self.gamma, self.control, self.offset = call, setup, gamma, control, frame.offset
        self.response = family.prepare(frame.response, frame.weights, has_start=family.varfun == "constant")
        self.y, self.n = self.response.y, frame.n_rows
        self.weights = None if frame.weights is None and frame.response.values.ndim == 1 else self.response.weights
        self.family = family.started(self.y) if is_extended(family) else family
        self.method = "REML" if is_extended(family) and method == "GCV.Cp" and call.function == "gam" else method
        self.scale = _known_scale(family, self.method, scale, call.function == "bam")
        if frame.weights is not None and not frame.weights.all():
            warn("rows of zero weight count in the residual degrees of freedom, as in R; use subset= to leave them out")
        if self.method != "GCV.Cp" and not self.scale and self.offset is None and np.ptp(self.y) == 0:
            raise ValueError(
                f"the response {frame.response.name} is constant, so {self.method} has no scale to estimate"
            )
        self.basis = PenaltyBasis.of(setup.penalties, setup.links, width)
        self.matrix = setup.matrix.transformed(self.basis.forward)

    def run(self, fitter: Callable[["Task"], Estimate]) -> Gam:
        is_small = self.matrix.n_columns < THREADED_COLUMNS
        with np.errstate(all="ignore"), single_threaded_blas() if is_small else nullcontext():
            return assemble(self, fitter(self))

    def first_equations(self, weights: Any, vector: Any, aliasing: Aliasing) -> tuple[np.ndarray, np.ndarray]:
        """X'WX and X' vector. The basis and the matrix change here if X is not of full rank, or nearly so."""
        gram, product = self.matrix.normal_equations(weights, vector)
        if not np.isfinite(gram).all():
            raise ValueError("the model's cross-products overflow; rescale the response, the weights or the predictors")
        if is_well_conditioned(self.basis, gram):
            return gram, product
        self.basis, is_delicate = identified(self.basis, self.setup.matrix, weights, gram, aliasing)
        width, rank = self.basis.forward.shape
        if rank == 0:
            raise ValueError("every column of the model matrix is zero")
        if rank < width:
            warn(f"the model is rank deficient: only {rank} of its {width} coefficients can be told apart")
        self.matrix = (self.setup.matrix.recombined if is_delicate else self.setup.matrix.transformed)(
            self.basis.forward
        )
        if is_delicate and 8 * self.n * rank < HELD_BYTES:
            self.matrix = self.matrix.held()
        return self.matrix.normal_equations(weights, vector)

    def starting_rows(self) -> Rows:
        mean, link = self.response.mustart, self.family.link
        if self.family.varfun == "constant" and link in ("log", "inverse"):
            floor = 0.01 * self.y.std(ddof=1)
            mean = np.maximum(mean, floor) if link == "log" else np.where(mean == 0, floor, mean)
        eta = self.family.linkfun(mean)
        if not np.isfinite(eta).all():
            raise ValueError(
                f"the response holds {self.y[~np.isfinite(eta)][0]:.7g}, where the {link} link is not defined"
            )
        return Rows(self.family, self.y, self.weights, eta, mean)

    def least_squares(self, response: np.ndarray, weights: np.ndarray | None, aliasing: Aliasing) -> LeastSquares:
        """The linear model of `response`, expanded about a fit of middling smoothness."""
        z = response if self.offset is None else response - self.offset
        gram, target = self.first_equations(weights, z if weights is None else weights * z, aliasing)
        matrix = self.matrix
        if self.errors:
            matrix, z, weights = self.errors.whitened_matrix(matrix, weights), self.errors.whitened(z, weights), None
            gram, target = matrix.normal_equations(None, z)
        penalty = self.basis.at(self.basis.starting_point(gram))
        reference = LeastSquares(gram, np.zeros(len(gram)), 0.0, target).solve(penalty).basis_beta
        return LeastSquares.about(reference, gram, matrix, z, weights)

    def rows_at(self, beta: np.ndarray, family: Any) -> Rows:
        eta = self.matrix.times(beta)
        if self.offset is not None:
            eta += self.offset
        return Rows(family, self.y, self.weights, eta, eta).at(eta)


def _known_scale(family: Any, method: str, scale: float, is_bam: bool) -> float:
    is_negbin, is_likelihood = family.varfun == "nb" and not is_extended(family), method in ("REML", "ML")
    # R's bam estimates a scale for negbin.
    if not family.has_fixed_dispersion or (is_bam and is_negbin):
        return max(scale, 0.0)
    if scale < 0 and (is_likelihood or is_negbin):
        raise ValueError(
            f"{method} cannot estimate the scale of the {family.family} family; use quasibinomial or quasipoisson"
        )
    if scale not in (0, 1) and (is_negbin or (is_likelihood and not is_extended(family))):
        warn(f"scale is ignored, as in R: under {method} that of the {family.family} family is 1")
        return 1.0
    return 1.0 if scale == 0 else max(scale, 0.0)


def fit_gam(task: Task) -> Estimate:
    if task.family.family == "gaussian" and task.family.is_least_squares and task.method == "GCV.Cp":
        problem = task.least_squares(task.y, task.weights, "share")
        weights = task.weights
        # R's start ignores the sizes of the weights.
        gram = problem.gram if weights is None else task.matrix.gram((weights > 0).astype(float))
        n = task.n if weights is None else int(np.count_nonzero(weights))
        limits = task.control["mgcv_tol"], task.control["mgcv_half"] - 1
        return gcv_estimate(task, problem, task.basis.starting_point(gram), n, *limits)
    return _outer_estimate(task)


def gcv_estimate(task: Task, problem: LeastSquares, rho: np.ndarray, n: int, tolerance: float, trials: int) -> Estimate:
    """Least squares with its smoothing parameters by GCV or UBRE, searched for from `rho`."""
    search = Search(task.basis, problem.gram, problem.target, n, task.gamma, task.scale)
    search.refer_to(problem.reference, problem.rss, problem.slope)
    score, iterations, gradient, has_converged, is_convex = search.minimise(rho, tolerance, trials)
    if score == np.inf:
        raise ValueError("the data do not determine all the coefficients; use a smaller k, a larger sp or fewer terms")
    width, rank = task.basis.forward.shape
    report = NamedList(
        full_rank=width,
        rank=rank,
        fully_converged=has_converged,
        hess_pos_def=is_convex,
        iter=iterations,
        score_calls=search.score_calls,
        rms_grad=gradient,
    )
    beta, scale = search.coefficients, task.scale or np.divide(search.rss, n - search.edf)
    rows = task.rows_at(beta, task.family)
    method = "UBRE" if task.scale else "GCV"
    return Estimate(rows, rho, beta, problem.gram, search.inverse, scale, score, method, ("magic",), mgcv_conv=report)


def _starting_weights(start: Rows) -> np.ndarray:
    """Fisher's; but an extended family's curvature in mu is the observed one, if that is nowhere negative."""
    if is_extended(start.family):
        (slope, bend), mean = start.derivatives(2), mean_derivatives(start.family, start.eta, start.mu, 2)
        observed = bend - slope * mean[1] / mean[0]
        if observed.min() >= 0:
            return observed
    return start.fisher_weights()


def _outer_estimate(task: Task) -> Estimate:
    family, control = task.family, task.control
    problem: LeastSquares | Pirls
    if family.is_least_squares and task.method != "GCV.Cp":
        problem = task.least_squares(task.y, task.weights, "drop")
        gram = problem.gram
    else:
        start = task.starting_rows()
        gram = task.first_equations(_starting_weights(start), None, "drop")[0]
        epsilon = control["epsilon"]
        if task.basis.n_free or is_extended(family) or (task.method != "GCV.Cp" and not task.scale):
            epsilon = min(epsilon, control["newton"]["conv_tol"] / 100)
        problem = Pirls(task.matrix, task.offset, start, epsilon, control["maxit"])
    shared = problem, task.basis, family, task.n, task.gamma, task.scale, control["scale_est"]
    parameters = task.basis.starting_point(gram)
    if task.method == "GCV.Cp":
        return outer_estimate(task, PredictionError(*shared), parameters)
    saturated = saturated_likelihood(family, task.response)
    criterion = MarginalLikelihood(*shared, saturated, task.method == "REML", task.basis.null_dimension)
    if criterion.n_theta:
        parameters = np.append(family.theta, parameters)
    if not task.scale:
        null_deviance = family.dev_resids(task.y, task.y.mean(), task.response.weights).sum()
        parameters = np.append(parameters, np.log(null_deviance / (10 * task.n) or 1.0))
    return outer_estimate(task, criterion, parameters)


def outer_estimate(task: Task, criterion: Criterion, start: np.ndarray) -> Estimate:
    """The fit at the minimum of a criterion, by Newton's method."""
    optimum = minimise(criterion, start, task.control["newton"]) if len(start) else None
    point = criterion.at(start) if optimum is None else optimum.point
    solution, is_likelihood = point.solution, isinstance(criterion, MarginalLikelihood)
    if not solution.converged:
        warn(f"the reweighting iteration did not converge in maxit={task.control['maxit']} steps")
    return Estimate(
        solution.rows or task.rows_at(solution.basis_beta, task.family),
        criterion.rho(point.parameters),
        solution.beta,
        solution.fisher[0],
        solution.fisher[1],
        scale=task.scale or (point.scale if is_extended(criterion.family) else criterion.estimated_scale(solution)),
        score=point.score,
        method=task.method if is_likelihood else "UBRE" if task.scale else "GCV",
        optimizer=("outer", "newton"),
        transform=solution.penalty.transform,
        outer_info=None if optimum is None else optimum.info,
        slopes=optimum.slopes if optimum and is_likelihood else None,
        reml_scale=point.scale if is_likelihood else None,
        steps=solution.steps,
        converged=solution.converged,
    )
