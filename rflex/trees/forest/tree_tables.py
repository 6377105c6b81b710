"""The trees in R's forms: one as a table, all as matrices, their sizes and the variables that they use."""

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, public
from rflex.columns.column import categorical_of
from rflex.columns.vectors import name_index
from rflex.formatting.named_list import NamedList
from rflex.model import Model
from rflex.trees.forest.state import ForestState, forest_state
from rflex.trees.forest.trees import Trees


def _node_columns(state: ForestState, trees: Trees) -> dict[str, np.ndarray]:
    """R's six numbers for each node, with nodes, variables and classes counted from 1."""
    inner, nodes = trees.is_inner(), trees.nodes
    on_factor = state.columns.is_factor[nodes["variable"]]
    is_regression = state.is_regression
    return {
        "left daughter": (nodes["left"] + 1) * inner,
        "right daughter": (nodes["left"] + 2) * inner,
        "split var": (nodes["variable"] + 1) * inner,
        "split point": np.where(inner, np.where(on_factor, nodes["split"].view(np.int64), nodes["split"]), 0.0),
        "status": np.where(inner, -3 if is_regression else 1, -1),
        "prediction": trees.values if is_regression else (trees.values.astype(np.int64) + 1) * ~inner,
    }


def forest_component(state: ForestState) -> NamedList:
    trees, predictors = state.kept_trees(), state.columns
    filled = np.arange(trees.sizes.max()) < trees.sizes[:, None]

    def padded(values: np.ndarray) -> np.ndarray:
        matrix = np.zeros(filled.shape, np.float64 if values.dtype.kind == "f" else np.int32)
        matrix[filled] = values
        return matrix.T

    left, right, variable, point, status, value = map(padded, _node_columns(state, trees).values())
    if state.is_regression:
        value[~filled.T] = state.out_of_bag.response_mean()  # R adds the mean to its padding too
    ncat = pd.Series(predictors.n_levels, predictors.names, copy=True)
    levels = state.spec.xlevels
    forest = NamedList(ndbigtree=trees.sizes, nodestatus=status)
    if state.is_regression:
        forest.update(leftDaughter=left, rightDaughter=right, nodepred=value, bestvar=variable, xbestsplit=point)
        forest.update(ncat=ncat, nrnodes=len(left), ntree=state.n_trees)
    else:
        forest.update(bestvar=variable, treemap=np.stack([left, right], axis=1), nodepred=value, xbestsplit=point)
        forest.update(pid=state.class_weights.copy(), cutoff=state.cutoff.copy(), ncat=ncat, maxcat=int(ncat.max()))
        forest.update(nrnodes=len(left), ntree=state.n_trees, nclass=len(state.cutoff))
    forest.update(xlevels=NamedList({name: levels.get(name, 0) for name in predictors.names}))
    if trees.level_scores is not None:
        by_column = zip(predictors.names, np.split(trees.level_scores.T, predictors.level_starts[1:-1]))
        numbers = range(1, state.n_trees + 1)
        scores = {name: pd.DataFrame(own, levels[name], numbers, copy=True) for name, own in by_column if len(own)}
        forest.update(level_scores=NamedList(scores))
    return forest


@public
def getTree(rfobj: Model[ForestState], k: int = 1, labelVar: bool = False) -> pd.DataFrame:
    """One tree as a table with a row for each node.

    A row goes to the left daughter if its value is at most the split point. For a factor, the binary digits of the
    split point, lowest first, mark the levels that go left. For a factor of more than 53 levels, the value is the
    level's score in this tree, `rfobj.forest.level_scores[name][k]`. Leaves have the status -1.

    Parameters
    ----------
    rfobj : RandomForest
    k : int
        The tree, counted from 1.
    labelVar : bool
        Name the variables and the classes instead of numbering them.

    Returns
    -------
    DataFrame
        `left daughter`, `right daughter`, `split var`, `split point`, `status` and `prediction`.

    Examples
    --------
    >>> set_seed(1)
    >>> getTree(randomForest("Species ~ .", data("iris"), ntree=3), 1).shape
    (11, 6)
    """
    state = forest_state(rfobj, "getTree")
    tree = state.kept_trees().one(as_count(k, "k", minimum=1, maximum=state.n_trees) - 1)
    columns: dict[str, np.ndarray | pd.Categorical] = {**_node_columns(state, tree)}
    index = pd.RangeIndex(1, len(tree.nodes) + 1)
    names = name_index(list(columns))
    if not as_flag(labelVar, "labelVar"):
        return pd.DataFrame(np.array(list(columns.values()), float).T, index, names, copy=False)
    columns["split var"] = categorical_of(columns["split var"] - 1, state.columns.names, False)
    if state.is_classification:
        columns["prediction"] = state.as_response(columns["prediction"] - 1)
    # Numbered columns spare pandas an Index of strings.
    table = pd.DataFrame(dict(enumerate(columns.values())), index, copy=False)
    table.columns = names
    return table


@public
def treesize(x: Model[ForestState], terminal: bool = True) -> np.ndarray:
    """The number of leaves of each tree.

    Parameters
    ----------
    x : RandomForest
    terminal : bool
        False counts all nodes.

    Returns
    -------
    ndarray
        A count for each tree.

    Examples
    --------
    >>> set_seed(1)
    >>> treesize(randomForest("Species ~ .", data("iris"), ntree=3)).tolist()
    [6, 9, 8]
    """
    sizes = forest_state(x, "treesize").kept_trees().sizes
    return (sizes + 1) // 2 if as_flag(terminal, "terminal") else sizes


@public
def varUsed(x: Model[ForestState], by_tree: bool = False, count: bool = True) -> np.ndarray | list[np.ndarray]:
    """How many splits use each variable.

    Parameters
    ----------
    x : RandomForest
    by_tree : bool
        Give a variable-by-tree matrix.
    count : bool
        False gives the numbers, from 1, of the variables that are used. By tree that is a list, or a matrix if all
        trees use equally many.

    Returns
    -------
    ndarray or list of ndarray

    Examples
    --------
    >>> set_seed(1)
    >>> int(varUsed(randomForest("Species ~ .", data("iris"), ntree=3)).sum())
    20
    """
    state = forest_state(x, "varUsed")
    trees, n_columns = state.kept_trees(), len(state.columns.names)
    variables, count = trees.nodes["variable"], as_flag(count, "count")
    # Leaves hold variable 0, so they are counted and then taken off.
    n_leaves = (trees.sizes + 1) // 2
    if not as_flag(by_tree, "by_tree"):
        totals = np.bincount(variables, minlength=n_columns)
        totals[0] -= n_leaves.sum()
        return totals if count else np.flatnonzero(totals) + 1
    cells = variables.astype(np.int64) * len(trees) + trees.tree_of_node()
    counts = np.bincount(cells, minlength=n_columns * len(trees)).reshape(n_columns, -1)
    counts[0] -= n_leaves
    if count:
        return counts
    used = [np.flatnonzero(column) + 1 for column in counts.T]
    return np.array(used).T if len(set(map(len, used))) == 1 else used
