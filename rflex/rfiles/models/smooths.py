"""The terms of one of mgcv's models: its variables, its parametric part and its smooths."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rflex.additive.smooths.rounding import Group
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.spec import PARAMETERS
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.design.frame import FrameSpec
from rflex.design.terms import Variable
from rflex.language.expression import Expr, function_name
from rflex.language.scope import Scope
from rflex.rfiles.expressions import expression
from rflex.rfiles.formulas import read_coding, read_levels, read_spec, read_terms
from rflex.rfiles.models.bases import basis_name, covariates_of, read_basis
from rflex.rfiles.objects import RObject, require

_COMPONENTS = ("xp", "knots", "Xu", "knt", "shift")


def additive_spec(model: RObject, caller: Scope) -> FrameSpec:
    """R's `terms` have the smooths' covariates as plain terms, and its `pterms` the parametric part alone."""
    # R's xlevels leave out the factors that only smooths use.
    levels = {
        name: column.attribute("levels").strings()
        for source in ("var.summary", "model")
        for name, column in model.get(source).pairs()
        if "factor" in column.classes
    }
    levels |= read_levels(model.get("xlevels"))
    spec = read_spec(model["terms"], levels, caller, model["coefficients"].names, model.get("call").get("offset"))
    terms, formula = read_terms(model["pterms"]), expression(model["formula"])
    calls = list(map(Variable.of, dict.fromkeys(_smooth_calls(formula.args[-1]))))
    whole = terms._replace(
        expanded=formula,
        variables=(*terms.variables, *calls),
        terms=(*terms.terms, *((len(terms.variables) + i,) for i in range(len(calls)))),
        labels=(*terms.labels, *(call.label for call in calls)),
    )
    used = {terms.variables[position].expr for term in terms.terms for position in term}
    texts = {name for smooth in model.get("smooth").items for name in (*covariates_of(smooth), smooth["by"].string())}
    predictors = tuple(v for v in spec.predictors if v.expr in used or {v.name, v.label} & texts)
    return replace(spec, terms=whole, predictors=predictors)


def _smooth_calls(expr: Expr) -> Iterator[Expr]:
    if function_name(expr) in PARAMETERS:
        yield expr
    elif expr.kind in ("chain", "group"):
        for arg in expr.args:
            yield from _smooth_calls(arg)


def read_additive_terms(model: RObject, spec: FrameSpec) -> AdditiveTerms:
    names, count = model["coefficients"].names, model["nsdf"].integer()
    coding = read_coding(spec, model.get("contrasts"), names[:count])
    exprs = {text: variable.expr for variable in spec.predictors for text in (variable.name, variable.label)}
    smooths: list[Smooth] = []
    for saved in model.get("smooth").items:
        smooths.append(_smooth(saved, spec, exprs, smooths[-1] if smooths else None, count))
    terms = AdditiveTerms(coding, smooths)
    require(terms.n_columns == len(model["coefficients"]), "coefficients")
    if not model.has("dinfo"):
        return terms
    grid = model.get("call").get("discrete")
    is_given = grid.kind in ("double", "integer") and grid.number() > 1
    return replace(terms, groups=_rounding_groups(model, spec, exprs), grid=grid.integer() if is_given else None)


def _smooth(saved: RObject, spec: FrameSpec, exprs: dict[str, Expr], last: Smooth | None, n_parametric: int) -> Smooth:
    names = covariates_of(saved)
    covariates = tuple(exprs[name] for name in names)
    by = None if saved["by"].string() == "NA" else exprs[saved["by"].string()]
    level = saved["by.level"].string() if saved.has("by.level") else None
    code = None if level is None or by is None else spec.types[by].levels.index(level)
    require(by is None or (code is not None) == (spec.types[by].kind == "factor"), "by variables")
    # The smooths of a factor's levels share one basis.
    is_sibling = last is not None and (last.covariates, last.by_variable) == (covariates, by)
    if last and is_sibling and code is not None and last.by_code is not None and last.by_code < code:
        basis, number = last.basis, last.term_number
    else:
        basis = read_basis(saved, {name: spec.types[expr] for name, expr in zip(names, covariates)})
        number = last.term_number + 1 if last else 0
    lost = saved.attribute("del.index")
    kept = np.delete(np.arange(basis.size), lost.integers(-1) - 1) if lost else None
    size = basis.size if kept is None else len(kept)
    penalties = [] if saved.get("fixed").flag() else [matrix.numbers(size, size) for matrix in saved.get("S").items]
    scales, bs = saved.get("S.scale"), basis_name(saved)
    smooth = Smooth(
        saved["label"].string(),
        tuple(names),
        bs,
        covariates,
        number,
        basis,
        S=penalties,
        S_scale=[*(scales.numbers(-1).tolist() if scales else ()), *[1.0] * len(penalties)][: len(penalties)],
        rank=saved["rank"].integers(-1).tolist() if penalties else [],
        null_space_dim=saved["null.space.dim"].integer(),
        is_centred=saved.attribute("nCons").flag(),
        is_random=saved.get("random").flag(),
        has_random_curves=bs == "fs",
        id=saved["id"].string() if saved.get("id").kind == "character" else None,
        by_variable=by,
        by_level=level,
        by_code=code,
        kept=kept,
        first_para=last.last_para + 1 if last else n_parametric + 1,
        first_sp=last.last_sp + 1 if last else 1,
        components=_components(saved),
    )
    require(
        (smooth.first_para, smooth.last_para) == (saved["first.para"].integer(), saved["last.para"].integer()),
        "smooths",
    )
    return smooth


def _components(saved: RObject) -> dict[str, object]:
    found: dict[str, object] = {name: saved[name].numbers() for name in _COMPONENTS if saved.get(name).kind == "double"}
    if saved.has("bs.dim"):
        found["bs_dim"] = saved["bs.dim"].integer()
    if saved.classes[0] == "mrf.smooth":
        found["regions"] = tuple(saved["knots"].attribute("levels").strings())
        found["polys"] = {name: outline.numbers(-1, 2) for name, outline in saved["xt"].get("polys").pairs()} or None
    return found


def _rounding_groups(model: RObject, spec: FrameSpec, exprs: dict[str, Expr]) -> list[Group]:
    """The variables that a discrete fit rounds together."""
    candidates: list[Group] = []
    for saved in model.get("smooth").items:
        candidates += [(exprs[saved["by"].string()],)] if saved["by"].string() != "NA" else []
        for part in saved.get("margin").items or [saved]:
            own = [exprs[name] for name in part["term"].strings() if not spec.types[exprs[name]].names]
            numeric = tuple(expr for expr in own if spec.types[expr].kind == "numeric")
            candidates += [numeric if expr in numeric else (expr,) for expr in own]
    groups: list[Group] = []
    seen: set[Expr] = set()
    for candidate in [*candidates, *((v.expr,) for v in spec.terms.variables if v.expr in spec.types)]:
        if fresh := tuple(expr for expr in candidate if expr not in seen):
            groups.append(fresh)
            seen.update(fresh)
    return groups
