"""`gbm`."""

from dataclasses import replace

import numpy as np

from rflex.columns.column import NUMERIC, ColumnType
from rflex.design.frame import FrameSpec
from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import read_spec, xy_spec
from rflex.rfiles.frames import NO_PREDICTORS, read_rows
from rflex.rfiles.node_tables import tree_predictors
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent
from rflex.trees.boosting.model import Gbm
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import NOT_KEPT, GbmRows, GbmState, Settings
from rflex.trees.boosting.trees import Trees

_REORDERING = ("coxph", "multinomial", "pairwise")  # R keeps the rows of these in an order of its own
_N_DECILES = 11


def read_gbm(model: RObject, caller: Scope) -> Gbm:
    spec, saved_levels = _spec(model, caller), model["var.levels"].items
    predictors = tree_predictors(spec)
    n_levels = np.array(predictors.unordered_levels(), dtype=np.int32)
    require(np.array_equal(model["var.type"].integers(-1), n_levels), "levels")
    options = {
        name.replace(".", "_"): value.string() if value.kind == "character" and len(value) == 1 else
        value.strings() if value.kind == "character" else value.number()
        for name, value in model["distribution"].pairs() if value
    }  # fmt: skip
    classes = tuple(model["classes"].strings()) if options["name"] == "multinomial" else ()
    trees, n_classes = _trees(model, n_levels), len(classes) or 1
    require(len(trees) == n_classes * model["n.trees"].integer(), "trees")
    fit = np.ascontiguousarray(model["fit"].numbers(-1, n_classes).T)
    count, n_rows, n_train = len(trees) // n_classes, fit.shape[1], model["nTrain"].integer()
    is_reordered = options["name"] in _REORDERING
    cv_fitted = model["cv.fitted"].numbers(1, n_train) if model.has("cv.fitted") and not is_reordered else None
    deciles = [np.zeros(_N_DECILES) if each.kind == "character" else each.numbers(_N_DECILES) for each in saved_levels]
    state = GbmState(
        call=read_call(model, "gbm", spec),
        spec=spec,
        rows=read_rows(model, n_rows),
        distribution_list=dict(options),
        settings=Settings(
            model["interaction.depth"].integer(),
            model["n.minobsinnode"].integer(),
            model["shrinkage"].number(),
            model["bag.fraction"].number(),
            model["var.monotone"].integers(len(n_levels)),
        ),
        predictors=predictors,
        deciles=np.array(deciles),
        response_name=model["response.name"].strings()[0],
        classes=classes,
        n_train=n_train,
        train_fraction=model["train.fraction"].number(),
        initial_value=model["initF"].number(),
        trees=trees,
        train_error=model["train.error"].numbers(count),
        valid_error=model["valid.error"].numbers(count),
        improvement=model["oobag.improve"].numbers(count),
        cv_folds=model["cv.folds"].integer() if model.has("cv.folds") else 0,
        cv_error=model["cv.error"].numbers(-1) if model.has("cv.error") else None,
        has_offset=bool(spec.offsets),
        per_row=NO_PREDICTORS if is_reordered else GbmRows(fit, cv_fitted),
        sample=NO_PREDICTORS if is_reordered else _sample(model.get("data"), n_rows, n_train, n_levels),
    )
    require(state.distribution and 0 < n_train <= n_rows, "rows")
    return Gbm(state)


def _spec(model: RObject, caller: Scope) -> FrameSpec:
    names, counts = model["var.names"].strings(), model["var.type"].integers(-1).tolist()
    kinds = [
        ColumnType("factor", tuple(levels.strings()), not count) if levels.kind == "character" else NUMERIC
        for levels, count in zip(model["var.levels"].items, counts, strict=True)
    ]
    if not model.has("Terms"):
        return xy_spec(dict(zip(names, kinds, strict=True)), NUMERIC)
    spec = read_spec(model["Terms"], {}, caller)
    by_label = {variable.label: variable for variable in spec.predictors}
    require(by_label.keys() >= set(names), "predictors")
    predictors = tuple(by_label[name] for name in names)
    levels = {variable.name: kind.levels for variable, kind in zip(predictors, kinds, strict=True)}
    return replace(read_spec(model["Terms"], levels, caller), predictors=predictors)


def _trees(model: RObject, n_levels: np.ndarray) -> Trees:
    saved = [tree.items for tree in model["trees"].items]
    sizes = np.array([len(tree[0]) for tree in saved])
    require(saved and all(list(map(len, tree)) == [len(tree[0])] * 8 for tree in saved) and sizes.all(), "trees")
    variable, cut, left, right, missing, gain, weight, value = (
        np.concatenate([part.stored() for part in parts], dtype=np.float64) for parts in zip(*saved)
    )
    require(((variable >= -1) & (variable < len(n_levels))).all(), "trees")
    chosen, splits = variable.astype(np.int32), model.get("c.splits").items
    counts = np.append(n_levels, 0)[chosen]
    numbers = cut[counts > 0]
    require(((numbers >= 0) & (numbers < len(splits))).all(), "splits")
    directions = [splits[int(number)].stored() for number in numbers.tolist()]
    require(list(map(len, directions)) == counts[counts > 0].tolist(), "splits")
    children = np.column_stack([left, right, missing]).astype(np.int32)
    joined = np.concatenate([np.empty(0), *directions]).astype(np.int8)
    trees = Trees.of(sizes, (chosen, children, cut, gain, weight, value), joined, n_levels)
    trees.add_to(np.empty(1), np.empty(0), np.zeros((1, len(n_levels))))  # which checks them
    return trees


def _sample(saved: RObject, n_rows: int, n_train: int, n_levels: np.ndarray) -> Sample | Absent:
    if not saved.has("x", "y", "w"):
        return NOT_KEPT
    x, weights, offset = saved["x"].numbers(n_rows, len(n_levels)), saved["w"].numbers(n_rows), saved.get("offset")
    codes = x[:, n_levels > 0]
    require(not ((codes < 0) | (codes >= n_levels[n_levels > 0])).any(), "levels")
    offsets = offset.numbers(n_rows) if len(offset) == n_rows else None
    return Sample(x, saved["y"].numbers(n_rows), n_train, weights if np.ptp(weights) else None, offsets)
