"""gam's two searches for smoothness, which bam makes too, on each of its working models."""

from contextlib import suppress

import numpy as np

from rflex.additive.fitting.bfgs import TIGHTER_INNER_FIT, minimise_by_bfgs
from rflex.additive.fitting.criteria import Criterion, MarginalLikelihood, Point, PredictionError
from rflex.additive.fitting.efs import FellnerSchall
from rflex.additive.fitting.grouped_gcv import GroupedSearch
from rflex.additive.fitting.neighbourhoods import NeighbourhoodError, predicted_rows
from rflex.additive.fitting.newton import CONVERGED, agree, minimise
from rflex.additive.fitting.pearson import ApproximateCrossValidation, PearsonLikelihood
from rflex.additive.fitting.reweighting import Pirls, ReweightedFit
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.separation import held_at_the_edge
from rflex.additive.fitting.solution import UNDETERMINED, FitFailure, LeastSquares
from rflex.additive.fitting.task import Estimate, Task, known_scale
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.structured import product_diagonal
from rflex.arguments import warn
from rflex.families.exponential import gaussian
from rflex.families.family import Family, Response
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.kernels import load_kernel

_SMOOTHEST = 20.0  # this far above their start, log smoothing parameters leave only the unpenalised functions


def gam_task(
    call: Call, setup: Setup, family: Family, method: str, scale: float, gamma: float, control: NamedList
) -> Task:
    """The task with the method and the scale that gam takes its arguments to mean."""
    if family.needs_likelihood and method in ("GCV.Cp", "GACV.Cp", "P-REML", "P-ML"):
        method = "REML"
    if scale := known_scale(family, method, scale):
        method = method.removeprefix("P-")
    if method.startswith("P-") and gamma != 1:
        warn(f"gamma is ignored, as in R: {method} has none")
        gamma = 1.0
    return Task(call, setup, family, method, scale, gamma, control)


def fit_gam(task: Task) -> Estimate:
    if task.family.is_linear_model and task.method == "GCV.Cp":
        problem = task.least_squares(task.y, task.weights, "share")
        weights = task.weights
        # R's start ignores the sizes of the weights.
        gram = problem.gram if weights is None else task.matrix.gram((weights > 0).astype(float))
        limits = task.control["mgcv_tol"], task.control["mgcv_half"] - 1
        weight = 1.0 if weights is None else task.counted.weights.mean()
        return gcv_estimate(task, problem, task.basis.starting_point(gram), *limits, weight)
    return _outer_estimate(task)


def gcv_estimate(
    task: Task, problem: LeastSquares, rho: np.ndarray, tolerance: float, trials: int, weight: float = 1.0
) -> Estimate:
    """Least squares with its smoothing parameters by GCV or UBRE, searched for from `rho`.

    R's search stops early on a small score, and goes astray if `rho` ignores a large or small mean `weight`. It is then
    made again in the data's own units, and R's result stands only if the two agree or, in moderate units, it is better.
    """
    if task.is_constant and not task.scale:  # every fit scores 0, so take the smoothest
        return _gcv_search(task, problem, rho + _SMOOTHEST, tolerance, trials, 1.0)
    found = _gcv_search(task, problem, rho.copy(), tolerance, trials, 1.0)
    size = task.scale or found.score
    if not len(rho) or (size > 0.05 and 0.1 < weight < 10):
        return found
    again = _gcv_search(task, problem, rho + np.log(weight), tolerance, trials, min(task.scale, 1.0))
    if size > 1e-4 and 1e-4 < weight < 1e4 and found.score <= again.score:
        return found
    return found if agree(task.basis, *(product_diagonal(e.inverse, e.gram) for e in (found, again))) else again


def _gcv_search(
    task: Task, problem: LeastSquares, rho: np.ndarray, tolerance: float, trials: int, unit: float
) -> Estimate:
    if isinstance(problem.gram, np.ndarray):
        kernel = load_kernel("rflex.additive.fitting._gcv")
        search = kernel.Search(task.basis, problem.gram, problem.target, task.n, task.gamma, task.scale)
        search.refer_to(problem.reference, problem.rss, problem.slope)
    else:
        search = GroupedSearch(PredictionError(problem, task.basis, gaussian(), task.n, task.gamma, task.scale, ""))
    score, iterations, gradient, has_converged, is_convex = search.minimise(rho, tolerance, trials, unit)
    if score == np.inf:
        raise FitFailure(UNDETERMINED)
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
    beta, scale = search.coefficients, task.scale or np.divide(search.rss, task.n - search.edf)
    rows = task.rows_at(beta, task.family)
    method = "UBRE" if task.scale else "GCV"
    return Estimate(rows, rho, beta, problem.gram, search.inverse, scale, score, method, ("magic",), mgcv_conv=report)


def hold_runaways(task: Task) -> bool:
    """Hold the rows that run to the edge of the family's range in a fit of middling smoothness, if any do."""
    task.choose_basis()
    start = task.starting_rows()
    gram = task.first_equations(start.fisher_weights(), None, "drop")[0]
    problem = Pirls(task.matrix, task.offset, start, 1e-8, task.control["maxit"], task.unit)
    held = held_at_the_edge(problem.solve(task.basis.at(task.basis.starting_point(gram)), task.family, None, task.unit))
    if held:
        task.hold(held)
    return held is not None


def _starting_weights(start: FittedRows) -> np.ndarray:
    """Fisher's; or for a family that prefers it the observed curvature in mu, if that is nowhere negative."""
    if start.family.prefers_observed_information:
        (slope, bend), mean = start.derivatives(2), start.family.mean_derivatives(start.eta, start.mu, 2)
        observed = bend - slope * mean[1] / mean[0]
        if observed.min() >= 0:
            return observed
    return start.fisher_weights()


def _outer_estimate(task: Task) -> Estimate:
    family, control = task.family, task.control
    problem: LeastSquares | Pirls
    if family.is_least_squares and task.method in ("REML", "ML"):
        problem = task.least_squares(task.y, task.weights, "drop")
        gram = problem.gram
    else:
        start = task.starting_rows()
        gram = task.first_equations(_starting_weights(start), None, "drop")[0]
        epsilon = control["epsilon"]
        if task.basis.n_free or family.needs_likelihood or (task.method in ("REML", "ML") and not task.scale):
            epsilon = min(epsilon, control["newton"]["conv_tol"] / 100)
        problem = Pirls(task.matrix, task.offset, start, epsilon, control["maxit"], task.unit)
        if task.optimizer == "bfgs":
            problem.negligible_gain *= TIGHTER_INNER_FIT
    criterion = _criterion(task, problem)
    parameters = np.append(family.theta[: criterion.n_theta], task.starting_rho(gram))
    if criterion.searches_scale:
        log_scale = task.start.log_scale if task.start else np.log(task.null_deviance / (10 * task.n) or 1.0)
        parameters = np.append(parameters, log_scale)
    return outer_estimate(task, criterion, parameters)


def _criterion(task: Task, problem: LeastSquares | Pirls) -> Criterion:
    shared = task.basis, task.family, task.n, task.gamma, task.scale, task.control["scale_est"]
    if isinstance(problem, Pirls) and task.method.endswith(".Cp"):
        is_approximate = task.method == "GACV.Cp" and not task.scale
        return (ApproximateCrossValidation if is_approximate else PredictionError)(problem, *shared)
    if isinstance(problem, Pirls) and task.folds:
        rows = predicted_rows(task.folds)
        predicted = Response(*(values[rows[task.response.weights[rows] > 0]] for values in task.response))
        likelihood = task.family.saturated_likelihood(predicted) if task.family.needs_likelihood else None
        return NeighbourhoodError(problem, *shared, task.folds, task.method == "QNCV", likelihood)
    kind = PearsonLikelihood if task.method.startswith("P-") else MarginalLikelihood
    saturated = task.family.saturated_likelihood(task.counted)
    return kind(problem, *shared, saturated, task.method.endswith("REML"), task.basis.null_dimension)


def outer_estimate(task: Task, criterion: Criterion, start: np.ndarray) -> Estimate:
    """The fit at the minimum of a criterion, by Newton's method."""
    try:
        point = criterion.first(start)
    except FitFailure:
        if isinstance(criterion.problem, Pirls) and not task.is_held and hold_runaways(task):
            return _outer_estimate(task)
        raise
    if task.is_held or not isinstance(point.solution, ReweightedFit) or not (held := held_at_the_edge(point.solution)):
        return _estimate_from(task, criterion, point)
    # Without a determinant in the criterion, R's own path is usually sound.
    if isinstance(criterion, PredictionError) and task.family.is_canonical:
        with suppress(FitFailure):
            found = _estimate_from(task, criterion, point)
            if found.converged and (found.outer_info is None or found.outer_info["conv"] == CONVERGED):
                return found
    task.hold(held)
    return _outer_estimate(task)


def _estimate_from(task: Task, criterion: Criterion, point: Point) -> Estimate:
    search = minimise_by_bfgs if task.optimizer == "bfgs" else minimise
    optimum, info = None, None
    if task.optimizer == "efs" and isinstance(criterion, MarginalLikelihood):
        point, info = FellnerSchall(task, criterion).search(point)
    elif len(point.parameters):
        optimum = search(criterion, point, task.control["newton"])
    point = point if optimum is None else optimum.point
    solution, is_likelihood = point.solution, isinstance(criterion, MarginalLikelihood)
    return Estimate(
        solution.rows if isinstance(solution, ReweightedFit) else task.rows_at(solution.basis_beta, task.family),
        criterion.rho(point.parameters),
        solution.beta,
        solution.fisher[0],
        solution.fisher[1],
        scale=task.scale or (point.scale if criterion.family.needs_likelihood else criterion.estimated_scale(solution)),
        score=point.score,
        method=criterion.label,
        optimizer=task.optimizer_names,
        transform=solution.penalty.transform,
        outer_info=info if optimum is None else optimum.info,
        slopes=optimum.slopes if optimum and (is_likelihood or criterion.family.needs_likelihood) else None,
        reml_scale=point.scale if is_likelihood else None,
        jackknife=criterion.jackknife(solution) if isinstance(criterion, NeighbourhoodError) else None,
        steps=solution.steps,
        converged=solution.converged,
    )
