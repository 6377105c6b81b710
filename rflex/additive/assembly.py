"""From the estimates, in the coordinates of the search, to the state in R's."""

from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.share import Share
from rflex.additive.fitting.task import Estimate, Task
from rflex.additive.observations import GamRows
from rflex.additive.smooths.structured import Structured, product_diagonal
from rflex.additive.state import Conventions, Covariances, Curvature, GamState, Selection, Smoothing
from rflex.design.frame import ModelFrame
from rflex.state import NO_ROWS


def assemble(task: Task, found: Estimate, is_big: bool) -> GamState:
    setup, basis = task.setup, task.basis
    least = task.least_scale
    scale = max(float(found.scale), least)
    covariance_scale = scale if found.covariance_scale is None else max(float(found.covariance_scale), least)
    convert = _by_factors if isinstance(found.inverse, Structured) else _by_arrays
    coefficients, covariances, edf, edf1, curvature = convert(task, found, covariance_scale)
    coefficients[0] += task.origin
    family = found.rows.family
    # R's bam tests the terms of every extended family as if it had estimated a scale.
    scale_estimated = not task.scale or (is_big and family.needs_likelihood)
    return GamState(
        call=task.call,
        spec=setup.frame.spec,
        rows=setup.frame.rows,
        additive_terms=setup.terms,
        family=family.named(),
        control=task.control,
        coefficients=coefficients,
        covariances=covariances,
        edf=edf,
        edf1=edf1,
        rank=len(found.beta),
        scale=scale,
        scale_estimated=scale_estimated,
        reml_scale=found.reml_scale,
        ar1_rho=task.errors.rho if task.errors else 0.0,
        smoothing=Smoothing(
            values=np.exp(found.rho),
            names=tuple(setup.links.names),
            strengths=basis.strengths(found.rho)[: len(setup.penalties)],
            penalty_names=setup.links.full_names,
            owners=basis.owner[: len(setup.penalties)],
            parametric=tuple((S.columns.start, S.matrix) for S in setup.penalties if S.smooth is None),
            fixed=tuple((S.columns.start, S.matrix) for S in setup.fixed_penalties),
        ),
        selection=_selection(found, scale_estimated),
        information=curvature,
        reporting=setup.reporting,
        conventions=_conventions(task, found, is_big),
        per_row=per_row(task, setup.frame, found.rows, setup.altered_matrix) if task.has_all_rows else NO_ROWS,
    )


class _Converted(NamedTuple):
    coefficients: np.ndarray
    covariances: Covariances
    edf: np.ndarray
    edf1: np.ndarray
    curvature: Curvature


def _by_arrays(task: Task, found: Estimate, covariance_scale: float) -> _Converted:
    setup, basis = task.setup, task.basis
    forward, backward = basis.forward, basis.backward
    if found.transform is not None:
        forward, backward = forward @ found.transform, np.linalg.solve(found.transform, backward)
    shrinkage = found.inverse @ found.gram
    # The unpenalised coordinates are exactly unshrunk, and their rounding would be magnified on the way back.
    shrinkage[:, basis.n_penalised :] = 0
    shrinkage.reshape(-1)[:: len(shrinkage) + 1][basis.n_penalised :] = 1
    gram = found.gram
    if found.final_gram is not None:
        gram, shrinkage = found.final_gram, shrinkage + found.inverse @ (found.final_gram - gram)
    shrunk = forward @ shrinkage
    edf = np.einsum("ij,ji->i", shrunk, backward)
    edf1 = 2 * edf - np.einsum("ij,ji->i", shrunk @ shrinkage, backward)
    jacobian = None if found.slopes is None else found.slopes.jacobian @ forward.T
    if setup.reporting is not None:
        forward, shrunk = setup.reporting @ forward, setup.reporting @ shrunk
    half = (found.inverse @ forward.T) * (covariance_scale / 2)
    bayesian, frequentist, coefficients = forward @ half, shrunk @ half, forward @ found.beta
    bayesian, frequentist, unadjusted = bayesian + bayesian.T, frequentist + frequentist.T, None
    if found.jackknife is not None:
        bayesian, unadjusted = found.jackknife.covariance(forward, bayesian, frequentist), bayesian
    covariances = Covariances(bayesian=bayesian, frequentist=frequentist, scale=covariance_scale, unadjusted=unadjusted)
    return _Converted(coefficients, covariances, edf, edf1, Curvature(gram=gram, map=backward, jacobian=jacobian))


def _by_factors(task: Task, found: Estimate, scale: float) -> _Converted:
    """The same where random effects were eliminated, and the change of coordinates is sparse."""
    forward, backward, inverse = task.basis.forward, task.basis.backward, found.inverse
    gram = found.gram if found.final_gram is None else found.final_gram
    assert isinstance(inverse, Structured) and isinstance(gram, Structured)
    shrinkage = inverse @ gram
    shrunk = shrinkage.between(forward, backward)
    edf = shrunk.diagonal()
    bayesian, frequentist = (matrix.between(forward, forward.T) * scale for matrix in (inverse, shrinkage @ inverse))
    jacobian = None if found.slopes is None else found.slopes.jacobian @ forward.T
    return _Converted(
        forward @ found.beta,
        Covariances(bayesian=bayesian, frequentist=frequentist, scale=scale),
        edf,
        2 * edf - product_diagonal(shrunk, shrunk),
        Curvature(gram=gram.between(backward.T, backward), map=None, jacobian=jacobian),
    )


def _selection(found: Estimate, scale_estimated: bool) -> Selection:
    return Selection(
        method="GCV" if found.method == "UBRE" and scale_estimated else found.method,
        score=float(found.score),
        optimizer=found.optimizer,
        gcv_report=found.mgcv_conv,
        outer_report=found.outer_info,
        n_theta=0 if found.slopes is None else len(found.slopes.jacobian) - len(found.rho),
        iterations=found.steps,
        converged=found.converged,
    )


def _conventions(task: Task, found: Estimate, is_big: bool) -> Conventions:
    has_intercept = task.setup.terms.has_intercept
    has_no_constant = found.optimizer == ("magic",) and not has_intercept
    return Conventions(
        null_model=(
            "mean" if is_big else "offset and constant" if has_intercept else "offset" if has_no_constant else "mean"
        ),
        null_df_counts_mean=not (is_big or has_no_constant),
        has_newton_residuals=not is_big,
        lists_every_penalty=not is_big or task.setup.links.full_names is not None,
    )


def per_row(share: Share, frame: ModelFrame, rows: FittedRows, altered_matrix: np.ndarray | None = None) -> GamRows:
    rows = rows.unmasked()
    return GamRows(
        frame=frame,
        response=share.response.y,
        prior_weights=share.prior,
        trials=share.response.trials if frame.response is not None and frame.response.values.ndim > 1 else None,
        eta=rows.eta,
        mu=rows.mu,
        autocorrelation=share.errors,
        altered_matrix=altered_matrix,
    )
