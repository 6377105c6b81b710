"""`rpart`."""

import numpy as np

from rflex.columns.column import ColumnType
from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import read_levels, read_spec
from rflex.rfiles.frames import NO_PREDICTORS, NO_RESPONSE, read_rows, rows_like
from rflex.rfiles.node_tables import read_shape, tree_predictors
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent
from rflex.trees.cart.control import NAMES, rpart_control
from rflex.trees.cart.methods.classes import Classes
from rflex.trees.cart.methods.means import Means
from rflex.trees.cart.methods.method import Method
from rflex.trees.cart.methods.rates import Hazards, Rates
from rflex.trees.cart.methods.scoring import Observed
from rflex.trees.cart.model import Rpart
from rflex.trees.cart.state import RowFacts, RpartRows, RpartState
from rflex.trees.cart.tree import LEFT, NEITHER, NODE, RIGHT, SPLIT, Tree
from rflex.trees.predictors import TreePredictors

_COLUMNS = {
    "weight": "wt", "risk": "dev", "value": "yval", "complexity": "complexity", "size": "n",
    "n_competitors": "ncompete", "n_surrogates": "nsurrogate",
}  # fmt: skip
_SIDES = np.array([NEITHER, LEFT, NEITHER, RIGHT], dtype=np.uint8)  # by R's codes


def read_rpart(model: RObject, caller: Scope) -> Rpart:
    split_names = model["splits"].labels(0).strings() if model.has("splits") else []
    spec = read_spec(model["terms"], read_levels(model.attribute("xlevels")), caller, model.get("ordered").names)
    predictors = tree_predictors(spec)
    nodes = _nodes(model["frame"])
    method, tallies = _method(model, nodes)
    splits, sides = _splits(model, split_names, predictors)
    require(
        len(splits) == (nodes["right"] >= 0).sum() + nodes["n_competitors"].sum() + nodes["n_surrogates"].sum(),
        "splits",
    )
    saved_control, width = model.get("control"), len(predictors.names)
    given = {name: saved_control[name].number() for name in NAMES if len(saved_control.get(name)) == 1}
    control = rpart_control(**{name: value if name == "cp" else int(value) for name, value in given.items()})  # type: ignore[arg-type]
    rows = rows_like(model, model["where"]) if model.has("where") else read_rows(model, int(nodes["size"][0]))
    importance, table = model.get("variable.importance"), model["cptable"].numbers()
    require(table.ndim == 2 and table.shape[1] in (3, 5), "complexities")
    state = RpartState(
        call=read_call(model, "rpart", spec, {"control": control}),
        spec=spec,
        rows=rows,
        method=method,
        predictors=predictors,
        control=control,
        tree=Tree(nodes, tallies, splits, sides),
        cp_columns=np.ascontiguousarray(table.T),
        offered=("y",) if model.has("y") else (),
        per_row=_rows(model, method, rows.n_kept, len(nodes)),
        predictor_values=NO_PREDICTORS,
        row_facts=RowFacts(rows.n_kept, [False] * width, [False] * width),
        kept_importance=dict(zip(importance.names, importance.numbers(-1).tolist())) if importance else None,
    )
    require(state.router, "splits")
    return Rpart(state)


def _nodes(frame: RObject) -> np.ndarray:
    shape = read_shape(frame)
    nodes = np.zeros(len(shape.numbers), NODE)
    nodes["number"], nodes["parent"], nodes["right"], nodes["depth"] = shape
    for field, name in _COLUMNS.items():
        nodes[field] = frame[name].numbers(len(nodes))
    require(min(nodes["n_competitors"].min(), nodes["n_surrogates"].min()) >= 0, "splits")
    counts = shape.is_inner.astype(np.int64) + nodes["n_competitors"] + nodes["n_surrogates"]
    nodes["first_split"] = np.where(shape.is_inner, np.cumsum(counts) - counts, -1)
    return nodes


def _method(model: RObject, nodes: np.ndarray) -> tuple[Method, np.ndarray]:
    """With the nodes' tallies."""
    name, parms = model["method"].string(), model.get("parms")
    if name == "anova":
        return Means(), np.empty((len(nodes), 0))
    if name not in ("class", "poisson", "exp"):
        raise ValueError(f"its method is {name!r}, and split functions written in R cannot be used")
    values = model["frame"]["yval2"].numbers(len(nodes), -1)
    if name != "class":
        shrink, scale = parms.numbers(2).tolist() if parms.kind != "list" else (part.number() for part in parms.items)
        return (Hazards if name == "exp" else Rates)(shrink, int(scale)), values[:, 1:2].copy()
    levels, prior = model.attribute("ylevels").strings(), parms["prior"].numbers(-1)
    count = len(prior)
    require(values.shape[1] == 2 * count + 2 and count <= len(levels), "classes")
    require(((nodes["value"] >= 1) & (nodes["value"] <= count)).all(), "classes")
    tallies = np.column_stack([values[:, 1 : 1 + count], values[:, -1] * nodes["weight"][0]])
    loss = np.ascontiguousarray(parms["loss"].numbers(count, count))
    kind = ColumnType("factor", tuple(levels))
    return Classes(kind, tallies[0, :-1].copy(), prior, loss, parms["split"].integer()), tallies


def _splits(model: RObject, names: list[str], predictors: TreePredictors) -> tuple[np.ndarray, np.ndarray]:
    splits, sides = np.zeros(len(names), SPLIT), [np.empty(0, dtype=np.uint8)]
    if not names:
        return splits, sides[0]
    positions = {name.replace("`", ""): j for j, name in enumerate(predictors.names)}
    require({name.replace("`", "") for name in names} <= positions.keys(), "splits' variables")
    splits["predictor"] = [positions[name.replace("`", "")] for name in names]
    table = model["splits"].numbers(len(names), 5)
    splits["count"], splits["direction"], splits["improve"], splits["cut"], splits["adj"] = table.T
    level_counts = np.array([len(levels) for levels in predictors.levels])[splits["predictor"]]
    require((np.abs(table[level_counts == 0, 1]) == 1).all(), "splits")
    codes, start = model["csplit"].integers() if level_counts.any() else np.empty((0, 0), dtype=np.int32), 0
    for k in np.flatnonzero(level_counts).tolist():
        require(codes.ndim == 2 and 1 <= table[k, 3] <= len(codes) and level_counts[k] <= codes.shape[1], "splits")
        row = codes[int(table[k, 3]) - 1, : level_counts[k]]
        require(((row >= 1) & (row <= 3)).all(), "splits")
        if predictors.kinds[splits["predictor"][k]] == "ordered":
            splits["direction"][k], splits["cut"][k] = -1 if row[0] == 1 else 1, np.count_nonzero(row == row[0]) + 0.5
        else:
            splits["direction"][k], splits["first_level"][k] = 0, start
            sides.append(_SIDES[row])
            start += len(row)
    return splits, np.concatenate(sides)


def _rows(model: RObject, method: Method, n_rows: int, n_nodes: int) -> RpartRows | Absent:
    if not model.has("where", "y"):
        return NO_RESPONSE
    ends, y = model["where"].integers(n_rows) - 1, model["y"].numbers(n_rows, -1)
    require(((ends >= 0) & (ends < n_nodes)).all(), "rows")
    weights = model["wt"].numbers(n_rows) if model.has("wt") else None
    if isinstance(method, Classes):
        require(((y >= 1) & (y <= len(method.prior))).all(), "classes")
        return RpartRows(ends, Observed(y[:, 0].astype(np.int32) - 1, weights), None)
    return RpartRows(ends, Observed(y[:, -1].copy(), weights, y[:, 0].copy() if y.shape[1] > 1 else None), None)
