"""`earth`."""

import numpy as np

from rflex.columns.column import LOGICAL, NUMERIC, ColumnType
from rflex.design.frame import FrameSpec
from rflex.language.scope import Scope
from rflex.mars.glms import STATISTICS
from rflex.mars.model import Earth
from rflex.mars.names import Spelling
from rflex.mars.state import (
    N_PRINTED,
    CrossValidation,
    EarthGlm,
    EarthRows,
    EarthState,
    EarthTotals,
    Fold,
    Glms,
    Mars,
    VarianceModel,
)
from rflex.mars.variance import METHODS
from rflex.rfiles.calls import read_call
from rflex.rfiles.families import read_family
from rflex.rfiles.formulas import formula_spec, matrix_spec, read_coding
from rflex.rfiles.frames import NO_PREDICTORS, STRIPPED, not_saved, require_agreement, rows_like
from rflex.rfiles.models.linear import read_solution
from rflex.rfiles.objects import NULL, RObject, require
from rflex.state import Absent

_MEASURES = ("gcv", "rss", "grsq", "rsq")
_NO_FOLDS = not_saved("the models of the folds", "fit again with update(fit, data=...)")


def read_earth(model: RObject, caller: Scope) -> Earth:
    names, mars = model["dirs"].labels(1).strings(), _mars(model)
    spec = formula_spec(model, caller, names) if model.has("terms") else matrix_spec(names)
    coding = read_coding(spec, model.get("contrasts"), names, intercept=True, intercept_column=False)
    require(len(coding.names) == mars.dirs.shape[1], "predictors")
    rows = rows_like(model, model.get("fitted.values") or model.get("residuals"))
    glm = _glm(model, mars) if model.has("glm.list") else None
    weights, offset = (model[name].numbers(-1) if model.has(name) else None for name in ("weights", "offset"))
    kind, classes = _response(model, spec)
    measures = [np.append(model[f"{name}.per.response"].numbers(-1), model[name].number()) for name in _MEASURES]
    first_weights, first_offsets = (None if part is None else part[:N_PRINTED] for part in (weights, offset))
    spelling = _spelling(model["dirs"].labels(0).strings(), names, mars)
    by_gcv = _selected(model["backward.selected.terms"], mars.dirs) if model.has("backward.selected.terms") else None
    state = EarthState(
        call=read_call(model, "earth", spec, {"glm": {"family": glm.family}} if glm else None),
        spec=spec,
        rows=rows,
        coding=coding,
        response_type=kind,
        response_weights=None,
        n_counted=rows.n_kept,
        penalty=model["penalty"].number(),
        max_terms=model["nk"].integer(),
        threshold=model["thresh"].number(),
        pruning_method=model["pmethod"].string(),
        max_selected=model["nprune"].integer() if model.has("nprune") else None,
        shows_weights=weights is not None,
        has_leverages=model.has("leverages"),
        mars=mars,
        per_row=_rows(model, mars, rows.n_kept, weights, offset),
        glm=glm,
        validation=_validation(model) if model.has("cv.list") else None,
        selected_by_gcv=by_gcv,
        variance=_variance(model["varmod"], len(names)) if _has_variance(model) else None,
        totals=EarthTotals(spelling, classes, first_weights, first_offsets, None, np.column_stack(measures)),
    )
    return Earth(state)


def _mars(model: RObject) -> Mars:
    dirs = model["dirs"].integers()
    require(dirs.ndim == 2 and np.isin(dirs, (-1, 0, 1, 2)).all(), "terms")
    selected = _selected(model["selected.terms"], dirs)
    coefficients = np.ascontiguousarray(model["coefficients"].numbers(len(selected), -1))
    subsets = np.ascontiguousarray(model["prune.terms"].integers()) if not model.has("ifold") else np.zeros((1, 1), int)
    require(subsets.ndim == 2 and 0 <= subsets.min() <= subsets.max() <= len(dirs), "subsets")
    return Mars(
        dirs=np.ascontiguousarray(dirs, dtype=np.int8),
        cuts=np.ascontiguousarray(model["cuts"].numbers(*dirs.shape)),
        termcond=model["termcond"].integer(),
        factor=NO_PREDICTORS,
        full_rss=np.full(coefficients.shape[1], np.nan),
        response_scales=np.ones(coefficients.shape[1]),
        subsets=subsets,
        rss_per_subset=model["rss.per.subset"].numbers(-1),
        gcv_per_subset=model["gcv.per.subset"].numbers(-1),
        selected=selected,
        coefficients=coefficients,
    )


def _selected(saved: RObject, dirs: np.ndarray) -> np.ndarray:
    selected = saved.integers(-1).astype(np.intp) - 1
    require(len(selected) and 0 <= selected.min() <= selected.max() < len(dirs), "terms")
    return selected


def _validation(model: RObject) -> CrossValidation:
    folds = model["cv.list"].items
    tables = {
        name[3:-4].replace(".", "_"): table.numbers()
        for name, table in model.pairs()
        if name.startswith("cv.") and name.endswith(".tab") and table
    }
    fits = tables.pop("oof_fit").T if "oof_fit" in tables else None
    curves = {name: tables.pop(f"{name}_rsq") for name in ("oof", "infold") if f"{name}_rsq" in tables}
    n_repeats = folds[-1]["icross"].integer()
    require(0 < n_repeats <= len(folds), "folds")
    return CrossValidation(n_repeats, [Fold(_mars(fold), None) for fold in folds], tables, curves, _NO_FOLDS, fits)


def _has_variance(model: RObject) -> bool:
    """A model with a method that rflex lacks still predicts, without intervals."""
    return model.has("varmod") and model["varmod"]["method"].string() in METHODS


def _variance(saved: RObject, width: int) -> VarianceModel:
    method, exponent, inner = saved["method"].string(), saved["exponent"].number(), saved["residmod"]
    mars = _mars(inner) if method.endswith("earth") else None
    require(mars is None or mars.dirs.shape[1] == (width if method == "x.earth" else 1), "variance model's terms")
    if method.startswith("power"):
        names = ["(Intercept)"] * (method == "power") + ["coef", "exponent"]
        *estimates, exponent = (inner["m"]["getPars"].variable("env").variable(name).number() for name in names)
    else:
        estimates = inner["coefficients"].numbers(-1).tolist()
    return VarianceModel(
        method,
        exponent,
        mars,
        coefficients=np.array(estimates),
        errors=saved["iter.stderr"].numbers(-1),
        rsq=saved["iter.rsq"].number() if saved.has("iter.rsq") else 0.0,
        min_sd=saved["min.sd"].number(),
        iterations=saved["iters"].integer(),
        converged=saved["converged"].flag(),
        absolute_residuals=saved["abs.resids"].numbers(-1),
        model_variances=saved["model.var"].numbers(-1),
    )


def _spelling(term_names: list[str], names: list[str], mars: Mars) -> Spelling:
    """R names a hinge at 0 as the column itself if that held small counts, which only its names of terms show."""
    bends_at_zero = (mars.dirs == 1) & (mars.cuts == 0)
    is_plain = [
        any(f"h({name}-0)" not in term_names[term] for term in np.flatnonzero(bends))
        for name, bends in zip(names, bends_at_zero.T)
    ]
    return Spelling([0] * len(names), is_plain)


def _response(model: RObject, spec: FrameSpec) -> tuple[ColumnType, list[str | float] | None]:
    levels, names = model.get("levels"), model["coefficients"].labels(1).strings()
    if levels.kind == "character":
        require(len(levels) == max(len(names), 2), "classes")
        return ColumnType("factor", tuple(levels.strings())), [*levels.strings()]
    if levels.kind == "logical":
        return LOGICAL, [False, True]
    is_whole = len(names) == 1 and not spec.is_xy and names[0] == spec.terms.variables[0].name
    return NUMERIC._replace(names=() if is_whole else tuple(names)), levels.numbers(-1).tolist() if levels else None


def _glm(model: RObject, mars: Mars) -> EarthGlm:
    fits, count = model["glm.list"].items, len(mars.selected)
    coefficients = np.ascontiguousarray(model["glm.coefficients"].numbers(count, len(fits)))
    require(len(fits) == mars.coefficients.shape[1], "GLMs")
    family, control = read_family(fits[0]["family"], in_glm=True), fits[0]["control"]
    require_agreement(family.linkinv(fits[0]["linear.predictors"].numbers(-1)), fits[0]["fitted.values"].numbers(-1))
    variances, dispersions = [], []
    for fit, estimates in zip(fits, coefficients.T):
        variances.append(read_solution(fit, estimates.copy(), None).covariance().diagonal())
        squares = fit["weights"].numbers(-1) @ np.nan_to_num(fit["residuals"].numbers(-1)) ** 2
        dispersions.append(family.dispersion if family.has_fixed_dispersion else squares / fit["df.residual"].number())
    statistics = model["glm.stats"].numbers(len(fits), -1)
    if statistics.shape[1] == len(STATISTICS) - 1:  # a quasi family has no AIC
        statistics = np.insert(statistics, STATISTICS.index("AIC"), np.nan, axis=1)
    require(statistics.shape[1] == len(STATISTICS), "GLMs")
    glms = Glms(coefficients, np.array(variances).T, statistics, np.array(dispersions))
    return EarthGlm(family, control["epsilon"].number(), control["maxit"].integer(), model.has("glm.bpairs"), glms)


def _rows(
    model: RObject, mars: Mars, n_rows: int, weights: np.ndarray | None, offset: np.ndarray | None
) -> EarthRows | Absent:
    if not model.has("bx", "fitted.values", "residuals"):
        return STRIPPED
    basis = model["bx"].numbers(n_rows, len(mars.selected)).T
    fitted, residuals = (model[name].numbers(n_rows, -1).T for name in ("fitted.values", "residuals"))
    size = float((np.abs(mars.coefficients.T) @ np.abs(basis)).max())
    require_agreement(mars.coefficients.T @ basis + (0 if offset is None else offset), fitted, size)
    y, counts, first_glm = fitted + residuals, None, model["glm.list"].items[0] if model.has("glm.list") else NULL
    if first_glm:
        # Exact, as a family needs 0 and 1 to be.
        y = np.array([fit["y"].numbers(n_rows) for fit in model["glm.list"].items])
    if model.has("glm.bpairs"):
        counts = np.ascontiguousarray(first_glm["model"].items[0].numbers(n_rows, 2).T)
    leverages = model["leverages"].numbers(n_rows) if model.has("leverages") else None
    x = model["varmod"]["parent.x"].numbers(n_rows, mars.dirs.shape[1]).T if model.has("varmod") else NO_PREDICTORS
    return EarthRows(x, y, weights, None if counts is not None else weights, offset, counts, basis, leverages)
