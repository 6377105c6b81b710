"""`tree`."""

import numpy as np

from rflex.columns.column import NUMERIC, ColumnType
from rflex.language.expression import function_name
from rflex.language.scope import Scope
from rflex.rfiles.calls import read_call
from rflex.rfiles.expressions import expression
from rflex.rfiles.formulas import read_levels, read_spec
from rflex.rfiles.frames import NO_PREDICTORS, NO_RESPONSE, rows_like
from rflex.rfiles.node_tables import read_shape, tree_predictors
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent
from rflex.trees.classic.control import Growth
from rflex.trees.classic.model import ClassicTree
from rflex.trees.classic.nodes import NODE, Nodes
from rflex.trees.classic.report import LEVEL_LETTERS
from rflex.trees.classic.state import TreeRows, TreeState
from rflex.trees.predictors import TreePredictors


def read_tree(model: RObject, caller: Scope) -> ClassicTree:
    frame, classes = model["frame"], tuple(model.attribute("ylevels").strings())
    names = frame["var"].attribute("levels").strings()[1:]
    spec = read_spec(model["terms"], read_levels(model.attribute("xlevels")), caller, names)
    spec.types[spec.terms.variables[0].expr] = ColumnType("factor", classes) if classes else NUMERIC
    predictors = tree_predictors(spec, ".")
    require(len(names) == len(predictors.names), "predictors")
    predictors.names[:] = names
    nodes = _nodes(frame, predictors, len(classes))
    rows = rows_like(model, model.get("where"))
    made_by = expression(model["call"]) if model.has("call") else None
    state = TreeState(
        call=read_call(model, "tree", spec),
        spec=spec,
        rows=rows,
        predictors=predictors,
        nodes=nodes,
        growth=Growth(),
        per_row=_rows(model, nodes, rows.n_kept),
        predictor_values=NO_PREDICTORS,
        edit=made_by if made_by and function_name(made_by) in ("snip.tree", "predict.tree") else None,
    )
    return ClassicTree(state)


def _nodes(frame: RObject, predictors: TreePredictors, n_classes: int) -> Nodes:
    """R keeps a cut only as text of six digits, and predicts from that."""
    shape = read_shape(frame)
    table = np.zeros(count := len(shape.numbers), NODE)
    table["number"], table["parent"], table["right"], table["depth"] = shape
    for field, name in {"weight": "n", "deviance": "dev", "value": "yval"}.items():
        table[field] = frame[name].numbers(count)
    table["predictor"] = frame["var"].codes() - 1
    require(not n_classes or ((table["value"] >= 1) & (table["value"] <= n_classes)).all(), "classes")
    require(np.array_equal(table["predictor"] >= 0, shape.is_inner), "splits")
    conditions = frame["splits"].strings()
    for position in np.flatnonzero(shape.is_inner).tolist():
        left, right = conditions[position], conditions[count + position]
        letters = LEVEL_LETTERS[: len(predictors.levels[table["predictor"][position]])]
        require(left[:1] == (":" if letters else "<"), "splits")
        if not letters:
            table["cut"][position] = float(left[1:])
            continue
        require(len(left) > 1 and set(left[1:] + right[1:]) <= set(letters), "splits")
        for field, side in ("left_levels", left), ("right_levels", right):
            table[field][position] = sum(1 << letters.index(letter) for letter in set(side[1:]))
    return Nodes(
        table, np.ascontiguousarray(frame["yprob"].numbers(count, n_classes)) if n_classes else np.empty((count, 0))
    )


def _rows(model: RObject, nodes: Nodes, n_rows: int) -> TreeRows | Absent:
    if not model.has("where", "y"):
        return NO_RESPONSE
    ends, y = model["where"].integers(n_rows) - 1, model["y"].numbers(n_rows) - bool(nodes.n_classes)
    require(((ends >= 0) & (ends < len(nodes))).all(), "rows")
    require(not nodes.n_classes or not ((y < 0) | (y >= nodes.n_classes)).any(), "classes")
    return TreeRows(ends, y, model["weights"].numbers(n_rows) if model.has("weights") else np.ones(n_rows))
