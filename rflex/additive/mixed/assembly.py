"""From the estimates to the states of the mixed model and of the gam."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.mixed.components import fitted_levels, log_shift, search_scale, unused_names, variance_components
from rflex.additive.mixed.estimate import Estimate
from rflex.additive.mixed.grouping import Layout
from rflex.additive.mixed.levels import FittedCorrelation, FittedVariance
from rflex.additive.mixed.state import FixedEffects, GammState, LmeRows, LmeState, MixedGamState
from rflex.additive.mixed.variances import Variance
from rflex.additive.observations import GamRows
from rflex.additive.setup.terms import Setup
from rflex.additive.state import Conventions, Covariances, Information, Selection, Smoothing
from rflex.additive.uncertainty import semidefinite_root
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.language.deparse import deparse
from rflex.language.expression import names_in

_CONVENTIONS = Conventions(
    null_model="mean",
    null_df_counts_mean=True,
    has_newton_residuals=False,
    lists_every_penalty=True,
    is_part_of_gamm=True,
)


class Request(NamedTuple):
    """What was asked for. `y` is the response as the family takes it."""

    call: Call
    setup: Setup
    layout: Layout
    family: Family
    y: np.ndarray
    trials: np.ndarray | None  # of a response in two columns
    variance: Variance | None
    method: str
    is_pql: bool
    control: NamedList


def assemble(request: Request, found: Estimate) -> GammState:
    inverse_root = lapack.dtrtri(found.optimum.point.factor)[0]
    inverse, frame = inverse_root @ inverse_root.T, request.setup.frame
    lme = _lme_state(request, found, inverse)
    gam = _gam_state(request, found, inverse, lme)
    return GammState(call=request.call, spec=frame.spec, rows=frame.rows, lme=lme, gam=gam)


def _lme_state(request: Request, found: Estimate, inverse: np.ndarray) -> LmeState:
    frame, layout, likelihood = request.setup.frame, request.layout, found.likelihood
    covariance, scale, shift = likelihood.covariance, search_scale(found), log_shift(found)
    taken = {name for expr in frame.columns for name in names_in(expr)}
    parts, matrix = variance_components(found), next(unused_names("X", taken))
    levels = fitted_levels(found, parts.levels, taken)
    correlation = variance = None
    if (kind := covariance.correlation) and (series := layout.series):
        groups = "/".join([*(level.name for level in levels), *layout.series_names])
        correlation = FittedCorrelation(
            kind=kind,
            formula=f"~{deparse(kind.parsed.left)} | {groups}",
            has_unit_steps=kind.is_plain_ar1(series) and bool((np.diff(layout.by_group) == 1).all()),
            largest_series=int(series.sizes.max()),
            estimates=parts.correlation,
        )
    if weighting := Variance(form="~invwt") if request.is_pql else request.variance:
        variance = FittedVariance(weighting, list(covariance.spread.labels), parts.variance)
    logs = covariance.spread.logs(found.free[covariance.spread_span])
    per_row = LmeRows(
        order=layout.order,
        by_group=layout.by_group,
        response=found.response,
        fitted=found.fitted,
        deviations=math.sqrt(scale) * (np.ones(frame.n_rows) if logs is None else np.exp(logs)),
        bounds=layout.groupings[-1].bounds if layout.groupings else np.array([0, frame.n_rows], np.intp),
        series=layout.series and replace(layout.series),  # without its cached distances
        whitening=covariance.correlation_parameters(found.free),
    )
    return LmeState(
        call=request.call,
        spec=frame.spec,
        rows=frame.rows,
        method=request.method,
        is_pql=request.is_pql,
        has_working_response=not request.family.is_least_squares,
        fixed_formula=f"{next(unused_names('y', taken))} ~ {matrix} - 1",
        fixed=_fixed_effects(found, scale * inverse, matrix),
        levels=levels,
        correlation=correlation,
        variance=variance,
        sigma=math.sqrt(scale) * math.exp(-shift),
        log_sigma=None if likelihood.knows_scale else parts.log_sigma,
        log_likelihood=-found.optimum.point.value / 2,
        n_parameters=len(likelihood.columns.fixed_names) + len(likelihood.start) + (not likelihood.knows_scale),
        iterations=found.optimum.iterations,
        converged=found.optimum.converged and found.is_settled,
        is_maximum=parts.is_maximum,
        per_row=per_row,
    )


def _fixed_effects(found: Estimate, covariance: np.ndarray, matrix: str) -> FixedEffects:
    """The degrees of freedom are those of Pinheiro and Bates (2000), section 2.4.2."""
    columns, groupings = found.likelihood.columns, found.likelihood.covariance.groupings
    values, own = np.ascontiguousarray(columns.fixed.T), slice(columns.n_random, None)
    steps = np.abs(values[:, 1:] - values[:, :-1])
    varies = steps > 1e-9 * steps.max(axis=1, keepdims=True) + 1e-14 * np.abs(values).max(axis=1, keepdims=True)
    n_changes = varies.sum(axis=1)
    is_constant = n_changes == 0
    homes = np.full(len(values), len(columns.blocks))
    for level in groupings:
        homes += varies[:, level.bounds[1:-1] - 1].sum(axis=1) < n_changes
    counts = [0, *(1 for _ in columns.blocks), *(len(level.labels) for level in groupings), values.shape[1]]
    df = np.diff(counts) - np.bincount(homes[~is_constant], minlength=len(counts) - 1)
    df[0] -= is_constant.any()
    df[1:] += not is_constant.any()
    return FixedEffects(
        names=[matrix + name for name in columns.fixed_names] if len(values) != 1 else [matrix],
        values=columns.scaling @ found.beta[own],
        covariance=columns.scaling @ covariance[own, own] @ columns.scaling.T,
        df=np.where(is_constant, df.max(), df[homes]),
        fingerprint=np.einsum("ij,ij->i", values, values),
    )


def _gam_state(request: Request, found: Estimate, inverse: np.ndarray, lme: LmeState) -> MixedGamState:
    setup, point, columns, rows = request.setup, found.optimum.point, found.likelihood.columns, lme.observed
    frame, forward, gram, shift = setup.frame, columns.forward, point.gram[:-1, :-1], log_shift(found)
    backward, shrinkage = np.linalg.inv(forward), inverse @ gram
    shrinkage[:, columns.n_random :] = np.eye(len(gram))[:, columns.n_random :]
    edf = np.einsum("ij,ji->i", forward @ shrinkage, backward)
    reported = forward if setup.reporting is None else setup.reporting @ forward
    # R corrects ML's scale for the parametric columns, and does so twice in Ve.
    correction = frame.n_rows / (frame.n_rows - setup.terms.n_parametric * (request.method == "ML"))
    half = inverse @ reported.T * (correction * search_scale(found) / 2)
    bayesian, frequentist = reported @ half, correction * reported @ shrinkage @ half
    strengths = np.exp(point.parameters[: len(columns.start)] - 2 * shift)
    eta = rows.unsorted(found.fitted[len(columns.blocks)]) + (0 if frame.offset is None else frame.offset)
    per_row = GamRows(
        frame=frame,
        response=request.y,
        prior_weights=rows.unsorted(lme.sigma / rows.deviations) ** 2 if request.variance else frame.weights,
        trials=request.trials,
        eta=eta,
        mu=np.asarray(request.family.linkinv(eta)),
        autocorrelation=None,
    )
    return MixedGamState(
        call=request.call,
        spec=frame.spec,
        rows=frame.rows,
        additive_terms=setup.terms,
        family=request.family,
        control=request.control,
        coefficients=reported @ found.beta,
        covariances=Covariances(
            bayesian=bayesian + bayesian.T, frequentist=frequentist + frequentist.T, scale=lme.sigma**2
        ),
        edf=edf,
        edf1=edf,
        rank=len(edf),
        scale=lme.sigma**2,
        scale_estimated=True,
        reml_scale=None,
        ar1_rho=0.0,
        smoothing=Smoothing(
            values=strengths,
            names=tuple(setup.links.names),
            strengths=strengths,
            penalty_names=None,
            owners=np.arange(len(strengths)),
        ),
        selection=Selection(
            method="PQL" if request.is_pql else f"lme.{request.method}",
            score=math.nan,
            optimizer=("newton",),
            gcv_report=None,
            outer_report=None,
            n_theta=0,
            iterations=lme.iterations,
            converged=lme.converged,
        ),
        information=Information(
            root=semidefinite_root(gram) @ backward * math.exp(-shift), corrected_covariance=None, edf2=None
        ),
        reporting=setup.reporting,
        conventions=_CONVENTIONS,
        per_row=per_row,
        working_residuals=rows.unsorted(rows.response - rows.fitted[-1]),
    )
