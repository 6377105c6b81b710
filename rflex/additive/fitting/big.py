"""bam: smoothness is chosen for the working linear model of each reweighting, on p x p matrices alone.

See Wood, Goude and Shaw (2015), Applied Statistics 64, 139, and Wood, Li, Shaddick and Augustin (2017), JASA 112, 1199.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rflex.additive.fitting.criteria import MarginalLikelihood, Point, Slopes
from rflex.additive.fitting.estimate import gcv_estimate, hold_runaways, outer_estimate
from rflex.additive.fitting.newton import ROOT_EPS, minimise_plainly, moving, newton_step
from rflex.additive.fitting.penalties import Penalty
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.separation import MOVING, is_at_the_edge
from rflex.additive.fitting.share import Share
from rflex.additive.fitting.solution import FitFailure, LeastSquares, cholesky
from rflex.additive.fitting.task import Estimate, Task, known_scale
from rflex.additive.fitting.theta import LONGEST_STEP, MAX_HALVINGS, scale_shift, with_best_theta
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.structured import product_trace
from rflex.families.exponential import gaussian
from rflex.families.family import Family, normal_likelihood
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.progress import Progress

WORKING_FAMILY = gaussian()
# A fit that is not discrete accepts a worse step after this many halvings.
PLAIN_HALVINGS = 6
# A rise of less than this share of the penalised deviance is not worth a pass over the rows.
ROUNDING = 1e-13
# The tolerance and the trials of each step, which R's bam does not take from its control.
GCV_LIMITS = 1e-6, 24


def big_task(
    call: Call,
    setup: Setup,
    family: Family,
    method: str,
    scale: float,
    gamma: float,
    control: NamedList,
    kind: type[Task] = Task,
) -> Task:
    """The task with the scale that bam takes its argument to mean."""
    scale = known_scale(family, method, scale) if family.declares_dispersion else max(scale, 0.0)
    return kind(call, setup, family, method, scale, gamma, control)


def fit_big(task: Task, is_discrete: bool) -> Estimate:
    fitter = _fit_discrete if is_discrete else _fit_plain
    if task.family.is_least_squares:
        return fitter(task)
    found = _fit_or_hold(task, fitter) if task.has_all_rows else fitter(task)
    # Rows that run to the edge of the family's range have no residuals, and would dilute the scale.
    if not task.scale and 0 < (count := _count_runaways(task, found)) < task.n - len(found.beta):
        task.n -= count
        found = fitter(task)
        task.n += count
    return found


def _fit_or_hold(task: Task, fitter: Callable[[Task], Estimate]) -> Estimate:
    """A fit that fails is made again if the cause is rows that run to the edge of the family's range."""
    try:
        found = fitter(task)
    except FitFailure:
        if not hold_runaways(task):
            raise
        return fitter(task)
    if found.converged:
        return found
    before = task.setup, task.basis, task.matrix
    with suppress(FitFailure):
        if hold_runaways(task):
            return fitter(task)
    task.setup, task.basis, task.matrix = before
    return found


def _count_runaways(task: Task, found: Estimate) -> int:
    """The rows that are held, or are at the edge and would move on in one more pass."""
    rows, mean = found.rows, task.extent.y.mean
    if task.is_held and task.idle:
        return int(np.count_nonzero(task.idle.stiffness))
    if rows.family.is_latent or not task.total(lambda _, rows: is_at_the_edge(rows, mean).sum(), rows):
        return 0
    beta = found.beta if found.transform is None else found.transform @ found.beta
    step = _working_model(task, rows, beta, False).solve(task.basis.at(found.rho)).basis_beta - beta
    return int(
        task.total(lambda share, rows: (is_at_the_edge(rows, mean) & (abs(share.times(step)) > MOVING)).sum(), rows)
    )


def _fit_plain(task: Task) -> Estimate:
    """Each reweighting is followed by a whole search for the smoothing parameters."""
    log_scale = _starting_log_scale(task)
    if task.method == "fREML" and not task.basis.n_free and not task.errors:
        task.method = "REML"
    if task.family.is_least_squares:
        problem = task.least_squares(task.y, task.weights, "share" if task.method == "GCV.Cp" else "drop")
        found = _search(task, problem, log_scale)
        if task.method in ("REML", "ML"):
            found.score = _score_by_aic(task, problem, found, found.rows, found.rows.deviance())
        elif task.errors and task.method == "fREML":
            found.score += task.errors.log_det()
        return found
    problem, rows = _first_working_model(task, False)
    previous, beta, family, converged = math.inf, None, rows.family, False
    with Progress(None, "bam", unit="pass") as progress:
        for passes in range(2, task.control["maxit"] + 2):
            found = _search(task, problem, log_scale, rows)
            log_scale = [] if task.scale else [math.log(found.reml_scale or found.scale)]
            proposed = found.beta if found.transform is None else found.transform @ found.beta
            # The step is judged under the theta that it was weighted for, and then the newer theta takes over.
            beta, rows, deviance = _descend(task, task.basis.at(found.rho), beta, rows, proposed, PLAIN_HALVINGS)
            scale = found.scale * math.exp(scale_shift(task, rows.family, family))
            if family is not rows.family:
                rows = rows.with_family(family)
                deviance = rows.deviance()
            watched = deviance + _saturation(task, rows)
            converged = passes > 2 and _has_settled(task, watched, previous)
            is_cut_short = passes > task.control["maxit"]
            reweighted = problem if is_cut_short else _working_model(task, rows, beta, False)
            if converged or is_cut_short:
                break
            problem, previous = reweighted, watched
            family = with_best_theta(task, rows, scale, passes)[0].family
            progress.advance()
    if task.method == "fREML":
        # R's degrees of freedom pair the last inverse with the weights that came after it.
        solution = problem.solve(task.basis.at(found.rho))
        found.final_gram = reweighted.gram_in(solution.penalty)
        found.covariance_scale = task.scale or solution.deviance / (
            task.n - product_trace(found.final_gram, found.inverse)
        )
    if task.method != "GCV.Cp":
        found.score = _score_by_aic(task, problem, found, rows, deviance)
    return _finished(task, found, beta, rows, passes, converged)


def _fit_discrete(task: Task) -> Estimate:
    """Each reweighting is followed by one Newton step in the smoothing parameters."""
    is_linear = task.family.is_least_squares
    problem, rows = (
        (task.least_squares(task.y, task.weights, "drop"), None) if is_linear else _first_working_model(task, True)
    )
    parameters = np.append(task.starting_rho(problem.gram), _starting_log_scale(task))
    step, beta, converged = np.zeros(len(parameters)), None, False
    misfit, watched, threshold = 0.0 if rows is None else rows.deviance(), math.inf, 0.0
    with Progress(None, "bam", unit="pass") as progress:
        for passes in range(2, task.control["maxit"] + 2):
            criterion = _criterion(task, problem, counts_aliased=True)
            if passes == 2:
                parameters = criterion.first(parameters).parameters
            point, slopes = _shortened(criterion, parameters, step, misfit)
            parameters, solution = point.parameters, point.solution
            if (active := moving(slopes, threshold)).any():
                step = newton_step(*slopes[:2], active, ROOT_EPS, LONGEST_STEP)[0]
            else:
                step = np.zeros(len(parameters))
            log_det = solution.log_det_ratio() + task.basis.log_det_offset
            previous, misfit = misfit, solution.penalised_deviance
            threshold = ROOT_EPS * abs(previous / point.scale + log_det) / 2
            if rows is not None:
                beta, rows, deviance = _descend(task, solution.penalty, beta, rows, solution.basis_beta, MAX_HALVINGS)
                misfit = deviance + solution.penalty.roughness(beta)
            watched_before, watched = watched, misfit if rows is None else misfit + _saturation(task, rows)
            has_scale = task.scale or abs(step[-1]) < task.control["epsilon"] * (1 + abs(parameters[-1]))
            if rows is not None and beta is not None and passes <= task.control["maxit"]:
                family = rows.family
                rows, joint_log_scale = with_best_theta(task, rows, point.scale, passes)
                parameters = parameters + scale_shift(task, family, rows.family)
                if joint_log_scale is not None:
                    parameters, step[-1] = np.append(parameters[:-1], joint_log_scale), 0.0
                problem = _working_model(task, rows, beta, True)
                if cholesky(problem.gram_in(solution.penalty), solution.penalty.diagonal) is None:
                    # Newton's weights can be negative, and then the working model may have no minimum.
                    problem = _working_model(task, rows, beta, False)
            if converged := bool(passes > 2 and has_scale and _has_settled(task, watched, watched_before)):
                break
            progress.advance()
    rows = rows or task.rows_at(solution.basis_beta, task.family)
    found = _estimate(rows, criterion, point, slopes, "chol", NamedList(grad=slopes.gradient, hess=slopes.hessian))
    found.method = "fREML" if task.basis.n_free else "REML"
    found.final_gram = problem.gram_in(solution.penalty)
    # A fit that is cut short has the misfit from before its last pass in R's score.
    found.score = _true_score(task, rows, misfit if converged else previous, point.scale) + log_det / 2
    found.score += task.errors.log_det(task.gamma) if task.errors else 0.0
    return _finished(task, found, beta, rows, passes, converged)


def _shortened(
    criterion: MarginalLikelihood, parameters: np.ndarray, step: np.ndarray, misfit: float
) -> tuple[Point, Slopes]:
    """The step, halved until it no longer ends on a rising slope."""
    for _ in range(MAX_HALVINGS):
        # With negative weights, less smoothing may leave the working model without a minimum.
        with suppress(FitFailure):
            point = criterion.at(parameters + step)
            slopes = criterion.slopes(point)
            # R's allowance is in the units of the deviance, and would let any step pass where those are large.
            allowance = 1e-7 * min(misfit, 1e4 * criterion.n)
            if not step.any() or step.max() == 0 or slopes.gradient @ step <= allowance:
                return point, slopes
        step = step / 2
    point = criterion.at(parameters + step)
    return point, criterion.slopes(point)


def _starting_log_scale(task: Task) -> list[float]:
    if task.scale:
        return []
    y = task.extent.y
    return [task.start.log_scale if task.start else math.log(0.05 * y.squares / (y.count - 1) or 1.0)]


def _saturation(task: Task, rows: FittedRows) -> float:
    """What R's test of convergence adds to -2 l for a censored response."""
    if not rows.family.takes_infinite_response:
        return 0.0
    reported = task.total(lambda _, rows: rows.weighted(rows.family.unit_deviance(rows.y, rows.mu)).sum(), rows)
    return float(reported) - rows.deviance()


def _has_settled(task: Task, deviance: float, previous: float) -> bool:
    return abs(deviance - previous) < task.control["epsilon"] * (0.1 * task.unit + abs(deviance))


def _criterion(task: Task, problem: LeastSquares, counts_aliased: bool = False) -> MarginalLikelihood:
    """The REML or ML of a working model. Only R's discrete fit counts aliased coefficients as unpenalised."""
    basis, normal = task.basis, normal_likelihood(task.n, -task.n * math.log(2 * math.pi) / 2)
    nulls = basis.null_dimension if counts_aliased else len(problem.gram) - basis.n_penalised
    return MarginalLikelihood(
        problem, basis, WORKING_FAMILY, task.n, task.gamma, task.scale, "", normal, task.method != "ML", nulls
    )


def _true_score(task: Task, rows: FittedRows, misfit: float, scale: float) -> float:
    """The part of REML that measures misfit, by the family's own likelihood."""
    saturated = task.saturated_likelihood(rows.family)(rows.family.theta, scale)
    return (misfit / (2 * scale) - saturated.value) / task.gamma


def _score_by_aic(task: Task, problem: LeastSquares, found: Estimate, rows: FittedRows, deviance: float) -> float:
    """R takes the likelihood from the family's AIC, with the 2 that it adds for a scale; a quasi family has none."""
    solution, scale = problem.solve(task.basis.at(found.rho)), found.reml_scale or found.scale
    aic = task.total(Share.own_aic, rows, task.extent, deviance, scale, not task.scale)
    return (aic + solution.roughness / scale) / (2 * task.gamma) + _criterion(task, problem).complexity(solution, scale)


def _search(task: Task, problem: LeastSquares, log_scale: list[float], rows: FittedRows | None = None) -> Estimate:
    """The best fit of a working model. A caller that will replace its rows passes the present `rows` to stand in."""
    rho = task.starting_rho(problem.gram)
    if task.method == "GCV.Cp":
        return gcv_estimate(task, problem, rho, *GCV_LIMITS)
    criterion, start = _criterion(task, problem), np.append(rho, log_scale)
    if task.method != "fREML":
        return outer_estimate(task, criterion, start)
    point = criterion.first(start)
    optimum = minimise_plainly(criterion, point) if len(start) else None
    point = point if optimum is None else optimum.point
    rows = rows or task.rows_at(point.solution.basis_beta, task.family)
    slopes, info = (optimum.slopes, optimum.info) if optimum else (None, None)
    found = _estimate(rows, criterion, point, slopes, "newton", info)
    found.covariance_scale = task.scale or criterion.estimated_scale(point.solution)
    return found


def _estimate(
    rows: FittedRows,
    criterion: MarginalLikelihood,
    point: Point,
    slopes: Slopes | None,
    way: str,
    info: NamedList | None,
) -> Estimate:
    solution = point.solution
    return Estimate(
        rows,
        criterion.rho(point.parameters),
        solution.beta,
        solution.gram,
        solution.inverse,
        scale=point.scale,
        score=point.score,
        method="fREML",
        optimizer=("perf", way),
        transform=solution.penalty.transform,
        outer_info=info if len(point.parameters) else None,
        slopes=slopes,
    )


def _finished(
    task: Task, found: Estimate, beta: np.ndarray | None, rows: FittedRows, passes: int, converged: bool
) -> Estimate:
    if beta is not None:
        found.beta = task.basis.at(found.rho).own_coordinates(beta)
    return replace(found, rows=rows, steps=min(passes, task.control["maxit"]), converged=converged)


def _first_working_model(task: Task, is_discrete: bool) -> tuple[LeastSquares, FittedRows]:
    rows = task.starting_rows()
    terms = task.by_row(Share.working_terms, rows, is_discrete)
    response = task.by_row(lambda _, rows, terms: rows.unmasked().eta + terms[1], rows, terms)
    return task.least_squares(response, task.by_row(lambda _, terms: terms[0], terms), "drop"), rows


def _working_model(task: Task, rows: FittedRows, beta: np.ndarray, is_discrete: bool) -> LeastSquares:
    gram, rss, slope = task.total(Share.working_sums, rows, is_discrete)
    return LeastSquares(gram, beta, rss, slope)


def _descend(
    task: Task, penalty: Penalty, old: np.ndarray | None, rows: FittedRows, beta: np.ndarray, patience: int
) -> tuple[np.ndarray, FittedRows, float]:
    """The coefficients `beta`, drawn back towards the `old` ones while they fit worse, but only `patience` times.

    Means out of range are drawn back for longer.
    """
    before = math.inf if old is None else rows.deviance() + penalty.roughness(old)
    ceiling = before + ROUNDING * abs(before)
    for halvings in range(1 if old is None else MAX_HALVINGS + 1):
        rows = task.rows_at(beta, rows.family)
        deviance = rows.valid_deviance()
        if deviance < math.inf and (halvings >= patience or deviance + penalty.roughness(beta) <= ceiling):
            return beta, rows, deviance
        beta = beta if old is None else (beta + old) / 2
    raise FitFailure(
        f"no coefficients were found that keep the means in the range of the {rows.family.family} family; "
        f"try gam, or another link than {rows.family.link}"
    )
