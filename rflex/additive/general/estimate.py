"""The search for smoothness under a general family."""

import numpy as np

from rflex.additive.fitting.bfgs import TIGHTER_INNER_FIT, minimise_by_bfgs
from rflex.additive.fitting.efs import FellnerSchall
from rflex.additive.fitting.newton import CONVERGED, ROOT_EPS, STEP_FAILED, Optimum, minimise
from rflex.additive.fitting.penalties import eigen
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.solution import PenalisedFit, cholesky, inverse_of, required_cholesky
from rflex.additive.fitting.task import Estimate
from rflex.additive.general.criterion import GeneralFit, GeneralMarginal, PenalisedLikelihood
from rflex.additive.general.start import Start
from rflex.additive.general.task import GeneralTask
from rflex.families.family import normal_likelihood

FAR_START = 3.0


def general_criterion(task: GeneralTask, start: Start, rho: np.ndarray) -> GeneralMarginal:
    """`rho` is that of its first point."""
    family, basis = task.family, task.basis
    shift, maxit = family.score_shift(task.y), task.control["maxit"]
    problem = PenalisedLikelihood(task.likelihood, task.spread, lambda: start.coefficients(rho), shift, maxit, task.n)
    if task.optimizer == "bfgs":
        problem.negligible_gain *= TIGHTER_INNER_FIT
    gamma, null_dimension = 1.0 if task.optimizer == "efs" else task.gamma, basis.null_dimension
    return GeneralMarginal(
        problem,
        basis,
        family,
        task.n,
        gamma,
        scale=1.0,
        scale_estimator="",
        saturated=normal_likelihood(0, 0.0),
        is_restricted=True,
        null_dimension=null_dimension - len(family.extra_names),
        shared_once=task.shared_once(),
    )


def fit_general(task: GeneralTask) -> tuple[Estimate, float]:
    """The estimate and its log-likelihood."""
    start, info, slopes = Start(task), None, None
    rho = task.start.rho if task.start else start.rho()
    criterion = general_criterion(task, start, rho)
    point = criterion.at(rho)
    if len(rho) and not task.start and isinstance(point.solution, GeneralFit):
        # One row that the regressions fit badly can swamp their information. The search would then start where a
        # term is straight and the criterion is flat, and end there.
        again = start.rho_for(point.solution.expansion.information)
        if np.abs(again - rho).max() > FAR_START and (moved := criterion.at(again, point)).score < point.score:
            point = moved
    task.family.check_fit(task.predictors(point.solution.basis_beta))
    if task.optimizer == "efs":
        point, info = FellnerSchall(task, criterion, floor=ROOT_EPS, bold_limit=12.0).search(point)
    elif len(rho):
        search = minimise_by_bfgs if task.optimizer == "bfgs" else minimise
        optimum = search(criterion, point, task.control["newton"])
        if optimum.status == STEP_FAILED and np.abs(optimum.slopes.gradient).max() > task.n:
            optimum = _past_the_fold(criterion, optimum, task)
        point, slopes, info = optimum.point, optimum.slopes, optimum.info
    fit = point.solution
    eta, family = task.predictors(fit.basis_beta), task.family
    family.check_fit(eta)
    mu = family.fitted_values(task.y, eta)
    family = family.fitted_to(task.y, task.design, task.spread @ fit.basis_beta)
    found = Estimate(
        FittedRows(family, task.y, None, *((eta[:, 0], mu[:, 0]) if eta.shape[1] == 1 else (eta, mu))),
        point.parameters,
        fit.beta,
        *_semidefinite(fit, start),
        scale=1.0,
        score=point.score,
        method="REML",
        optimizer=task.optimizer_names,
        transform=fit.penalty.transform,
        outer_info=info,
        slopes=slopes,
        steps=fit.steps,
        converged=fit.converged,
    )
    return found, -fit.deviance / 2 - criterion.problem.shift


def _past_the_fold(criterion: GeneralMarginal, stuck: Optimum, task: GeneralTask) -> Optimum:
    """Where one of several maxima of the likelihood vanishes, log|H + S| and so the criterion fall without limit.

    That is no estimate of smoothness. Just beyond it the inner fit reaches another maximum, and the search goes on.
    """
    step = -stuck.slopes.gradient / np.abs(stuck.slopes.gradient).max() / 2
    beyond = criterion.at(stuck.point.parameters + step, stuck.point)
    found = minimise(criterion, beyond, task.control["newton"]) if beyond.score < np.inf else stuck
    return found if found.status == CONVERGED else stuck


def _semidefinite(fit: PenalisedFit, start: Start) -> tuple[np.ndarray, np.ndarray]:
    """H without any negative eigenvalues, and the inverse of that plus the penalty.

    The result depends on the coordinates, so they are R's, unless aliased columns have been dropped.
    """
    if cholesky(fit.gram, 1e-10 * np.abs(fit.gram.diagonal()) + 1e-300) is not None:
        return fit.gram, np.asarray(fit.inverse)
    axes = fit.penalty.own_coordinates(start.task.basis.backward @ start.coordinates)
    axes = axes if axes.shape == fit.gram.shape else np.eye(len(axes))
    axes = axes / np.sqrt(np.einsum("ij,ij->j", axes, (fit.gram + np.diag(fit.penalty.diagonal)) @ axes))
    values, vectors = eigen(axes.T @ fit.gram @ axes)
    root = np.linalg.solve(axes.T, vectors * np.sqrt(np.maximum(values, 0)))
    return root @ root.T, np.asarray(inverse_of(required_cholesky(root @ root.T, fit.penalty.diagonal)))
