"""`randomForest`."""

from dataclasses import replace
from typing import get_args

import numpy as np

from rflex.columns.column import NUMERIC, ORDINAL, ColumnType
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec
from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import read_levels, read_spec, xy_spec
from rflex.rfiles.frames import STRIPPED, rows_like
from rflex.rfiles.objects import NULL, RObject, require
from rflex.state import Absent
from rflex.trees.forest.model import RandomForest
from rflex.trees.forest.state import ForestKind, ForestState, HeldOutRows, Outcome
from rflex.trees.forest.trees import MAX_LEVELS, NODE, SplitColumns, Trees

_TREES_AT_ONCE = 2**15  # nodes, so that the passes over them stay in cache


def read_forest(model: RObject, caller: Scope) -> RandomForest:
    kinds: dict[str, ForestKind] = {kind: kind for kind in get_args(ForestKind)}
    kind, saved = kinds[model["type"].string()], model.get("forest")
    classes = tuple(model.get("classes").strings())
    require(bool(classes) == (kind != "regression"), "classes")
    response = ColumnType("factor", classes, "ordered" in model.get("y").classes) if classes else NUMERIC
    names = model["importance"].labels(0).strings()
    spec = _spec(model, names, response, caller)
    columns, n_trees = SplitColumns.of(spec), model["ntree"].integer()
    rows = rows_like(model, model.get("predicted") or model.get("votes") or model.get("y") or model.get("oob.times"))
    shares = np.full(len(classes), 1 / max(len(classes), 1))
    errors, test = model.get("importanceSD"), model.get("test")
    local, inbag = model.get("localImportance"), model.get("inbag")
    state = ForestState(
        call=read_call(model, "randomForest", spec),
        spec=spec,
        rows=rows,
        kind=kind,
        response=response,
        n_trees=n_trees,
        mtry=model["mtry"].integer(),
        seed=None,
        class_weights=saved["pid"].numbers(len(classes)) if classes and saved else shares,
        cutoff=saved["cutoff"].numbers(len(classes)) if classes and saved else shares,
        trees=_trees(saved, n_trees, columns, bool(classes)) if saved else None,
        bias_line=model["coefs"].numbers(2) if model.has("coefs") else None,
        importance=model["importance"].numbers(len(columns.names), -1),
        importance_errors=errors.numbers(len(columns.names), -1) if errors else None,
        out_of_bag=_outcome(model, rows, classes, rows.n_kept, n_trees),
        test=_outcome(test, rows_like(NULL, test["predicted"]), classes, rows.n_kept, n_trees) if test else None,
        local_importance=local.numbers(len(columns.names), rows.n_kept) if local else None,
        inbag=inbag.integers(rows.n_kept, n_trees) if inbag else None,
    )
    require(state.trees is None or state.walker, "trees")
    return RandomForest(state)


def _spec(model: RObject, names: list[str], response: ColumnType, caller: Scope) -> FrameSpec:
    saved = model.get("forest")
    xlevels = saved.get("xlevels").items
    require(not saved or len(xlevels) == len(names), "predictors")
    if not model.has("terms"):
        counts = saved["ncat"].integers(len(names)).tolist() if saved else []
        types = dict.fromkeys(names, NUMERIC)
        for name, levels, count in zip(names, xlevels, counts):
            if levels.kind == "character":
                types[name] = ColumnType("factor", tuple(levels.strings()), count == 1 < len(levels))
            elif count == 1:
                types[name] = ORDINAL  # R does not say whether it held numbers, logical values or text
        has_names = names != [str(j + 1) for j in range(len(names))]
        return xy_spec(types, response if model.has("y") or model.has("predicted") else None, has_names)
    terms = model["terms"]
    spec = read_spec(terms, {}, caller)
    used = dict.fromkeys(position for term in spec.terms.terms for position in term)
    predictors = tuple(spec.terms.variables[position] for position in used)
    # R makes the variables' names syntactic, so they are matched by position.
    require(len(predictors) == len(names), "predictors")
    levels_of = read_levels(RObject("pairlist", xlevels, [variable.name for variable in predictors]))
    spec = replace(read_spec(terms, levels_of, caller), predictors=predictors)
    for variable in predictors:
        kind = spec.types[variable.expr]
        if kind.kind == "factor" and not kind.levels:
            spec.types[variable.expr] = ORDINAL
    return spec


def _trees(saved: RObject, n_trees: int, columns: SplitColumns, has_classes: bool) -> Trees:
    require(np.array_equal(saved["ncat"].integers(-1), columns.n_levels), "levels")
    sizes, most = saved["ndbigtree"].integers(-1)[:n_trees], saved["nodestatus"].shape[0]
    require(len(sizes) == n_trees > 0 and sizes.min() > 0 and sizes.max() <= most, "trees")

    def by_tree(name: str, parts: int = 1) -> np.ndarray:
        require(len(saved[name]) == n_trees * most * parts, "trees")
        return saved[name].stored().reshape(n_trees, parts, most)

    status, variable, cut, value = (by_tree(name)[:, 0] for name in ("nodestatus", "bestvar", "xbestsplit", "nodepred"))
    if has_classes:
        left, right = by_tree("treemap", 2).transpose(1, 0, 2)
    else:
        left, right = by_tree("leftDaughter")[:, 0], by_tree("rightDaughter")[:, 0]
    starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    nodes, values = np.empty(starts[-1], NODE), np.empty(starts[-1])
    step, is_factor = max(1, _TREES_AT_ONCE // most), columns.is_factor
    for first in range(0, n_trees, step):
        some, span = slice(first, first + step), slice(starts[first], starts[min(first + step, n_trees)])
        filled = np.arange(most) < sizes[some, None]
        is_inner, children = status[some] != -1, left[some].astype(np.int32)
        require(not ((right[some] != children + 1) & is_inner & filled).any(), "trees")
        chosen = (variable[some].astype(np.int32) - 1) * is_inner  # combine() leaves doubles
        require(0 <= chosen[filled].min() <= chosen.max() < len(is_factor), "trees")
        points = cut[some].astype(np.float64)
        bits = points.view(np.int64)
        if is_factor.any():
            on_factor = is_factor[chosen] & is_inner & filled
            bits[on_factor] = np.clip(points[on_factor], 0, 2.0**MAX_LEVELS)
        nodes["split"].view(np.int64)[span] = (bits | (is_inner.view(np.int8) - 1))[filled]
        nodes["left"][span] = np.where(is_inner, children - 1, np.arange(most, dtype=np.int32))[filled]
        nodes["variable"][span] = chosen[filled]
        values[span] = (np.maximum(value[some] - 1, 0) if has_classes else value[some])[filled]
    return Trees(nodes, values, starts)


def _outcome(saved: RObject, rows: Rows, classes: tuple[str, ...], n_fitted: int, n_trees: int) -> Outcome:
    """The totals are always R's, since it does not keep the responses of a test set."""
    per_row = _held_out(saved, rows, len(classes), n_trees)
    if classes:
        if not saved.has("err.rate", "confusion"):
            return Outcome(None, per_row)
        counts = saved["confusion"].numbers(len(classes), len(classes) + 1)[:, :-1].astype(np.int64)
        return Outcome(saved["err.rate"].numbers(n_trees, len(classes) + 1), per_row, confusion_totals=counts)
    if not saved.has("mse", "rsq"):
        return Outcome(None, per_row)
    errors, shares = saved["mse"].numbers(n_trees), saved["rsq"].numbers(n_trees)
    variance = float(errors[-1] / (1 - shares[-1]) * n_fitted / max(n_fitted - 1, 1))
    mean = float(saved["y"].numbers(-1).mean()) if saved.has("y") else np.nan
    return Outcome(errors, per_row, response_moments=(mean, variance))


def _held_out(saved: RObject, rows: Rows, n_classes: int, n_trees: int) -> HeldOutRows | Absent:
    n = rows.n_kept
    if not saved.has("predicted") and not saved.has("votes"):
        return STRIPPED

    def responses(values: RObject) -> np.ndarray:
        if not n_classes:
            return values.numbers(n)
        require(len(values) == n and values.codes().max() < n_classes, "classes")
        return values.codes()

    votes = saved["votes"].numbers(n, n_classes) if saved.has("votes") else None
    return HeldOutRows(
        rows,
        responses(saved["y"]) if saved.has("y") else None,
        responses(saved["predicted"]) if saved.has("predicted") else np.full(n, -1, dtype=np.int32),
        saved["oob.times"].integers(-1)[:n] if saved.has("oob.times") else np.full(n, n_trees),
        votes,
        votes is not None and not (votes.sum(axis=1) > 1.5).any(),
        saved["proximity"].numbers(n, -1) if saved.has("proximity") else None,
    )
