"""`gam` and `bam`."""

import math

import numpy as np

from rflex.additive.fitting.autocorrelation import Autocorrelation
from rflex.additive.fitting.control import read_control
from rflex.additive.mixed.model import Gamm, MixedGam
from rflex.additive.mixed.state import GammState, MixedGamState
from rflex.additive.model import Gam
from rflex.additive.observations import GamRows
from rflex.additive.smooths.columns import model_matrix
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.additive.state import Conventions, Covariances, GamState, Information, Selection, Smoothing, Totals
from rflex.columns.column import Column
from rflex.design.frame import FrameSpec
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.language.expression import Expr
from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.families import read_family
from rflex.rfiles.frames import STRIPPED, checked_rows, read_frame, read_rows, require_agreement
from rflex.rfiles.models.smooths import additive_spec, read_additive_terms
from rflex.rfiles.objects import RObject
from rflex.state import Absent
from rflex.storage.manifest import fields_of

# R fits a thin plate spline with columns that differ from those it predicts with in the seventh digit.
TOLERANCE, _ROUNDED_TOLERANCE = 1e-4, 0.2


def read_gam(model: RObject, caller: Scope) -> Gam:
    family, spec = read_family(model["family"]), additive_spec(model, caller)
    per_row = _rows(model, spec, family)
    state = read_state(model, spec, family, read_additive_terms(model, spec), per_row)
    if not isinstance(per_row, Absent):
        _check(state, per_row)
    if not state.conventions.is_part_of_gamm:
        return Gam(state)
    working = model["residuals"].numbers(state.rows.n_kept) if model.has("residuals") else STRIPPED
    return MixedGam(MixedGamState(**fields_of(state), working_residuals=working))


def read_gamm(model: RObject, caller: Scope) -> Gamm:
    lme = Absent("the lme part of R's gamm is not read; in R, save fixef(), ranef() or intervals() of it")
    gam = read_gam(model["gam"], caller).state
    assert isinstance(gam, MixedGamState)
    return Gamm(GammState(call=gam.call, spec=gam.spec, rows=gam.rows, lme=lme, gam=gam))


def read_state(
    model: RObject, spec: FrameSpec, family: Family, terms: AdditiveTerms, per_row: GamRows | Absent
) -> GamState:
    width, is_big = len(model["coefficients"]), "bam" in model.classes
    edf, scale = model["edf"].numbers(width), model["sig2"].number()
    if isinstance(per_row, Absent):
        rows = read_rows(model, round(model["df.residual"].number() + edf.sum()))
    else:
        rows = per_row.frame.rows

    def square(name: str) -> np.ndarray:
        return np.ascontiguousarray(model[name].numbers(width, width))

    return GamState(
        call=read_call(model, "bam" if is_big else "gam", spec, _family_argument(model, family)),
        spec=spec,
        rows=rows,
        additive_terms=terms,
        family=family,
        control=read_control(None, "gam"),
        coefficients=model["coefficients"].numbers(width),
        covariances=Covariances(bayesian=square("Vp"), frequentist=square("Ve"), scale=scale),
        edf=edf,
        edf1=model["edf1"].numbers(width) if model.has("edf1") else edf,
        rank=model["rank"].integer() if model.has("rank") else width,
        scale=scale,
        scale_estimated=model["scale.estimated"].flag(),
        reml_scale=model["reml.scale"].number() if model.has("reml.scale") else None,
        ar1_rho=model["AR1.rho"].number() if model.has("AR1.rho") else 0.0,
        smoothing=_smoothing(model),
        selection=_selection(model),
        information=Information(
            root=square("R"),
            corrected_covariance=square("Vc") if model.has("Vc") else None,
            edf2=model["edf2"].numbers(width) if model.has("edf2") else None,
        ),
        reporting=None,
        conventions=Conventions(
            null_model="mean",
            null_df_counts_mean=model.has("df.null") and model["df.null"].number() < rows.n_kept,
            has_newton_residuals=not is_big,
            lists_every_penalty=not is_big or model.has("full.sp"),
            is_part_of_gamm=model["method"].string().startswith(("lme", "PQL")),
        ),
        per_row=per_row,
        totals=_totals(model, spec, per_row, rows.n_kept, float(edf.sum())),
    )


def _family_argument(model: RObject, family: Family) -> dict[str, object]:
    """An extended family holds its estimates, which are not what the call asked for."""
    return {} if "extended.family" in model["family"].classes else {"family": family}


def _rows(model: RObject, spec: FrameSpec, family: Family) -> GamRows | Absent:
    if not model.has("model", "y", "linear.predictors", "fitted.values", "prior.weights"):
        return STRIPPED
    saved, n = model["model"], model["y"].shape[0]
    frame = read_frame(saved, spec, read_rows(model, n, saved.attribute("row.names")))
    assert frame.response is not None
    is_pair, errors = frame.response.values.ndim > 1 and not family.is_latent, None
    if rho := model.has("AR1.rho") and model["AR1.rho"].number():
        starts = saved["(AR.start)"].integers(n) == 1 if saved.has("(AR.start)") else np.zeros(n, dtype=bool)
        starts[0] = True
        errors = Autocorrelation(rho, starts, saved.has("(AR.start)"))
    eta = model["linear.predictors"].numbers(n)
    is_cross_validated = model["method"].string().endswith("NCV")  # R's fitted values may then be the left-out ones
    return GamRows(
        frame=frame,
        response=family.prepare(frame.response, frame.weights).y if family.is_latent else model["y"].numbers(n),
        prior_weights=model["prior.weights"].numbers(n) if is_pair or frame.weights is not None else None,
        trials=frame.response.values.sum(axis=1) if is_pair else None,
        eta=eta,
        mu=family.linkinv(eta) if is_cross_validated else model["fitted.values"].numbers(n),
        autocorrelation=errors,
    )


def _totals(model: RObject, spec: FrameSpec, per_row: GamRows | Absent, n_rows: int, edf: float) -> Totals:
    if isinstance(per_row, Absent):
        r_squared, extremes = math.nan, _extremes(model.get("var.summary"), spec)
    else:
        n_rows, extremes = per_row.n_counted, per_row.extremes()
        share = math.nan if "general.family" in model["family"].classes else per_row.unexplained_share()
        r_squared = float(1 - np.divide(share * (n_rows - 1), n_rows - edf))
    return Totals(
        n_counted=n_rows,
        deviance=model.number_or_nan("deviance"),
        null_deviance=model.number_or_nan("null.deviance"),
        aic=model.number_or_nan("aic"),
        r_squared=r_squared,
        column_means=model["cmX"].numbers(-1),
        extremes=extremes,
    )


def _extremes(summaries: RObject, spec: FrameSpec) -> dict[Expr, Column]:
    """R summarises the columns of the data, so a transformed one has none, and 0 stands in."""
    found = {}
    for variable in spec.predictors:
        kind, saved = spec.types[variable.expr], summaries.get(variable.name)
        values: np.ndarray
        if kind.kind == "factor":
            values = np.array([0, len(kind.levels) - 1], dtype=np.int32)
        elif saved.kind in ("double", "integer") and len(saved) == 3 and not kind.names:
            values = saved.numbers(3)[::2].copy()
        else:
            values = np.zeros((2, len(kind.names)) if kind.names else 2)
        found[variable.expr] = Column(values, kind, variable.name)
    return found


def _smoothing(model: RObject) -> Smoothing:
    free, every = model.get("sp"), model.get("full.sp")
    values = free.numbers(-1) if free else np.empty(0)
    strengths = every.numbers(-1) if every else values
    penalised = model.get("paraPen")
    firsts = (penalised["off"].integers(-1) - 1).tolist() if penalised else []
    owners = np.arange(len(strengths))
    if every:
        owners = np.array([[*np.flatnonzero(np.isclose(values, each, 1e-10, 0)), -1][0] for each in strengths])
    return Smoothing(
        values=values,
        names=tuple(free.names),
        strengths=strengths,
        penalty_names=every.names or None,
        owners=owners,
        parametric=tuple((first, matrix.numbers()) for first, matrix in zip(firsts, penalised.get("S").items)),
    )


def _selection(model: RObject) -> Selection:
    search, outer, gcv_report, outer_report = model.get("mgcv.conv"), model.get("outer.info"), None, None
    if search.kind == "list" and search.has("rms.grad"):
        gcv_report = NamedList({name: part.number() for name, part in search.pairs() if len(part) == 1})
        gcv_report.update({name: int(gcv_report[name]) for name in gcv_report if name != "rms.grad"})
    if outer.has("grad", "hess"):
        gradient = outer["grad"].numbers(-1)
        outer_report = NamedList(grad=gradient, hess=outer["hess"].numbers(len(gradient), len(gradient)))
        if outer.has("conv", "iter") and outer["conv"].kind == "character":
            outer_report.update(conv=outer["conv"].string(), iter=outer["iter"].integer())
    n_theta = model["family"].get("n.theta")
    return Selection(
        method=model["method"].string(),
        score=model.number_or_nan("gcv.ubre"),
        optimizer=tuple(model.get("optimizer").strings()),
        gcv_report=gcv_report,
        outer_report=outer_report,
        n_theta=n_theta.integer() if n_theta else 0,
        iterations=model["iter"].integer() if model.has("iter") else 0,
        converged=not model.has("converged") or model["converged"].flag(),
    )


def _check(state: GamState, per_row: GamRows) -> None:
    terms, chosen = state.additive_terms, checked_rows(len(per_row.eta))
    frame, eta = per_row.frame.take(chosen), per_row.eta[chosen]
    x = model_matrix(terms.coding, *terms.on(frame, rounds=False), terms.n_columns)
    ours = x.times(state.coefficients) + (0 if frame.offset is None else frame.offset)
    require_agreement(ours, eta, tolerance=TOLERANCE if terms.groups is None else _ROUNDED_TOLERANCE)
    require_agreement(state.family.linkinv(eta), per_row.mu[chosen])
