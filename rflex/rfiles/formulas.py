"""R's `terms`, `xlevels` and `contrasts` as the spec and the coding that replay a formula on new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.columns.column import LOGICAL, NUMERIC, ORDINAL, ColumnType
from rflex.design.frame import FrameSpec
from rflex.design.matrix import CONTRASTS, Coding
from rflex.design.terms import Terms, Variable, terms_of_columns
from rflex.language.expression import Expr, function_name, names_in
from rflex.language.scope import Scope
from rflex.rfiles.expressions import expression
from rflex.rfiles.objects import NULL, RObject, require
from rflex.rfiles.transforms import Recollection

_MOST_MATRIX_COLUMNS = 1_000_000


def read_terms(saved: RObject) -> Terms:
    require(saved.kind == "call" and saved.attribute("variables").kind == "call", "terms")
    variables = [Variable.of(expression(item)) for item in saved.attribute("variables").items[1:]]
    # R's own spellings, since its other components go by them.
    names, factors = saved.attribute("dataClasses").names, saved.attribute("factors")
    labels = factors.labels(0).strings() if factors else []
    for position, variable in enumerate(variables):
        name = names[position] if position < len(names) and variable.expr.kind != "name" else variable.name
        variables[position] = Variable(variable.expr, name, labels[position] if labels else variable.label)
    term_labels = saved.attribute("term.labels").strings()
    table = factors.integers(len(variables), len(term_labels)).T if term_labels else np.empty((0, 0))
    offsets = saved.attribute("offset").integers(-1) - 1 if saved.attribute("offset") else np.empty(0, dtype=int)
    require(((offsets >= 0) & (offsets < len(variables))).all() and table.any(axis=1).all(), "terms")
    return Terms(
        expression(saved),
        tuple(variables),
        saved.attribute("response").flag(),
        tuple(tuple(np.flatnonzero(column).tolist()) for column in table),
        tuple(term_labels),
        saved.attribute("intercept").flag(),
        tuple(offsets.tolist()),
    )


def read_spec(
    saved: RObject,
    levels: Mapping[str, Sequence[str]],
    caller: Scope,
    column_names: Sequence[str] = (),
    offset_argument: RObject = NULL,
) -> FrameSpec:
    """`column_names`, of the model matrix, tell the names within a matrix variable."""
    terms = read_terms(saved)
    data_classes = saved.attribute("dataClasses")
    classes = dict(zip(data_classes.names, data_classes.strings()))
    predictors = tuple(terms.variables[position] for position in sorted({i for term in terms.terms for i in term}))
    spec = FrameSpec(terms, predictors, tuple(terms.variables[position] for position in terms.offsets))
    for variable in terms.variables:
        declared = classes.get(variable.name, "factor" if variable.name in levels else "numeric")
        spec.types[variable.expr] = _column_type(variable, declared, levels.get(variable.name, ()), column_names)
    replayed = saved.attribute("predvars").items[1:] or saved.attribute("variables").items[1:]
    fitted = dict(zip((variable.expr for variable in terms.variables), replayed))
    if offset_argument.kind in ("call", "symbol") and any(names_in(given := expression(offset_argument))):
        argument = Variable(Expr("group", None, (given,)), "offset", "offset")
        spec = replace(spec, offsets=(*spec.offsets, argument), types=spec.types | {argument.expr: NUMERIC})
    else:
        spec = replace(spec, has_offset_values=bool(offset_argument) or "(offset)" in classes)
    recollection = Recollection(spec, saved.attribute(".Environment"), caller)
    for variable in spec.predictors + spec.offsets:
        recollection.add(variable, fitted.get(variable.expr, NULL))
    return replace(spec, refusals=recollection.refusals or None)


def _column_type(variable: Variable, declared: str, levels: Sequence[str], columns: Sequence[str]) -> ColumnType:
    if declared in ("factor", "ordered", "character"):
        require(len(set(levels)) == len(levels), "levels")
        if declared == "ordered" and not levels:
            return ORDINAL
        return ColumnType("factor", tuple(levels), declared == "ordered", is_text=declared == "character")
    if not declared.startswith("nmatrix.") or declared == "nmatrix.1":
        return LOGICAL if declared == "logical" else NUMERIC
    require(1 < (width := int(declared.removeprefix("nmatrix."))) < _MOST_MATRIX_COLUMNS, "terms")
    own = [name.removeprefix(variable.label) for name in columns if name.startswith(variable.label)]
    own = list(dict.fromkeys(name.partition(":")[0] for name in own))[:width]
    numbered = [str(j + 1) for j in range(width)]
    is_basis = function_name(variable.expr) in ("bs", "ns")
    return NUMERIC._replace(names=tuple(own if len(own) == width and not is_basis else numbered))


def read_levels(xlevels: RObject) -> dict[str, list[str]]:
    return {name: levels.strings() for name, levels in xlevels.pairs() if levels.kind == "character"}


def formula_spec(model: RObject, caller: Scope, column_names: Sequence[str] = ()) -> FrameSpec:
    """The spec of a model that has the usual components."""
    levels = read_levels(model.get("xlevels"))
    return read_spec(model["terms"], levels, caller, column_names, model.get("call").get("offset"))


def xy_spec(types: Mapping[str, ColumnType], response: ColumnType | None, has_names: bool = True) -> FrameSpec:
    """The spec of a fit to x and y."""
    name = "y"
    while name in types:
        name += "."
    terms = terms_of_columns(None if response is None else name, tuple(types))
    kinds = [*types.values()] if response is None else [response, *types.values()]
    found = dict(zip((variable.expr for variable in terms.variables), kinds))
    return FrameSpec(terms, terms.variables[terms.has_response :], (), found, is_xy=True, has_names=has_names)


def matrix_spec(names: Sequence[str], has_names: bool = True) -> FrameSpec:
    """The spec of a fit to a numeric matrix."""
    require(0 < len(set(names)) == len(names), "predictors' names")
    return xy_spec(dict.fromkeys(names, NUMERIC), NUMERIC, has_names)


def read_coding(
    spec: FrameSpec,
    contrasts: RObject,
    names: Sequence[str],
    *,
    intercept: bool | None = None,
    intercept_column: bool = True,
) -> Coding:
    """The coding that gives the columns that R `names`. Other names would mean other numbers, so they are refused."""
    if spec.is_xy:
        return Coding.of(spec, intercept=False)
    factors = {variable.name for variable in spec.predictors if spec.types[variable.expr].kind != "numeric"}
    chosen = {name: _contrast(name, given) for name, given in contrasts.pairs() if name in factors}
    coding = Coding.of(spec, chosen, intercept=intercept, intercept_column=intercept_column)
    ours, theirs = ([name.replace("`", "") for name in listed] for listed in (coding.names, names))
    if ours != theirs:
        odd = next((f"{b!r} where its formula gives {a!r}" for a, b in zip(ours, theirs) if a != b), None)
        raise ValueError(
            f"it has {odd or f'{len(theirs)} columns where its formula gives {len(ours)}'}; "
            "in R, fit it with the default contrasts, or to columns that you have coded yourself"
        )
    return replace(coding, names=list(names))


def _contrast(name: str, given: RObject) -> str | pd.DataFrame:
    if given.kind != "character":
        require(len(given.shape) == 2, "contrasts")
        return pd.DataFrame(given.numbers(), columns=given.labels(1).strings() or None)
    if given.string() not in CONTRASTS:
        raise ValueError(f"{name!r} is coded by R's function {given.string()}; in R, give its contrasts as a matrix")
    return given.string()
