"""The terms of one of mgcv's models: its variables, its parametric part and its smooths."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rflex.additive.general.terms import suffix
from rflex.additive.smooths.rounding import Group
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.spec import PARAMETERS
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.design.frame import FrameSpec
from rflex.design.matrix import INTERCEPT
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
    xlevels, formulas = model.get("xlevels"), one_or_several(model["formula"])
    for listed in xlevels.items if len(formulas) > 1 else [xlevels]:
        levels |= read_levels(listed)
    spec = read_spec(model["terms"], levels, caller, model["coefficients"].names, model.get("call").get("offset"))
    parametric, formula = list(map(read_terms, one_or_several(model["pterms"]))), expression(formulas[0])
    terms = parametric[0] if len(formulas) == 1 else spec.terms
    calls = list(map(Variable.of, dict.fromkeys(_smooth_calls(formula.args[-1]))))
    whole = terms._replace(
        expanded=formula,
        variables=(*terms.variables, *calls),
        terms=(*terms.terms, *((len(terms.variables) + i,) for i in range(len(calls)))),
        labels=(*terms.labels, *(call.label for call in calls)),
    )
    used = {own.variables[position].expr for own in parametric for term in own.terms for position in term}
    texts = {name for smooth in model.get("smooth").items for name in (*covariates_of(smooth), smooth["by"].string())}
    predictors = tuple(v for v in spec.predictors if v.expr in used or {v.name, v.label} & texts)
    return replace(spec, terms=whole, predictors=predictors)


def one_or_several(saved: RObject) -> list[RObject]:
    """A model with a list of formulas has a list in the place of each formula or `terms`."""
    return saved.items if saved.kind == "list" else [saved]


def _smooth_calls(expr: Expr) -> Iterator[Expr]:
    if function_name(expr) in PARAMETERS:
        yield expr
    elif expr.kind in ("chain", "group"):
        for arg in expr.args:
            yield from _smooth_calls(arg)


def _by_text(spec: FrameSpec) -> dict[str, Expr]:
    return {text: variable.expr for variable in spec.predictors for text in (variable.name, variable.label)}


def formula_terms(model: RObject, spec: FrameSpec, number: int, columns: slice) -> AdditiveTerms:
    """The terms of the formula at this place in the list, which has these `columns`, as a model of their own."""
    count, ending = int(model["nsdf"].integers(-1)[number]), suffix(number)
    names = [name.removesuffix(ending) for name in model["coefficients"].names[columns][:count]]
    own = replace(spec, terms=read_terms(one_or_several(model["pterms"])[number]))
    coding = read_coding(own, model.get("contrasts"), names, intercept_column=INTERCEPT in names)
    smooths: list[Smooth] = []
    for saved in model.get("smooth").items:
        first, last = (saved[end].integer() - columns.start for end in ("first.para", "last.para"))
        if 0 < first <= columns.stop - columns.start:
            smooth = _smooth(saved, spec, _by_text(spec), smooths[-1] if smooths else None, count)
            require((smooth.first_para, smooth.last_para) == (first, last), "smooths")
            smooths.append(replace(smooth, label=smooth.label.replace(f"{ending}(", "(", 1)))
    terms = AdditiveTerms(coding, smooths)
    require(terms.n_columns == columns.stop - columns.start, "coefficients")
    return terms


def read_additive_terms(model: RObject, spec: FrameSpec) -> AdditiveTerms:
    terms, exprs = formula_terms(model, spec, 0, slice(0, len(model["coefficients"]))), _by_text(spec)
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
    return Smooth(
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


def _components(saved: RObject) -> dict[str, object]:
    found: dict[str, object] = {name: saved[name].numbers() for name in _COMPONENTS if saved.get(name).kind == "double"}
    if saved.has("bs.dim"):
        found["bs_dim"] = saved["bs.dim"].integer()
    if saved.classes[0] == "sos.smooth":
        found["is_on_sphere"] = True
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
