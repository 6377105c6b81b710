"""The front doors to a tree's subtrees: one of them, their sequence, or its cross-validation."""

from collections.abc import Callable
from typing import overload

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_number, match_choice, public, warn
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.labelled import in_label_order
from rflex.columns.vectors import read_numbers, read_vector
from rflex.hints import Data, Numbers
from rflex.language.call import Call, fitting_function
from rflex.state import present
from rflex.trees.classic.control import Growth
from rflex.trees.classic.costs import Measure, misclassification
from rflex.trees.classic.model import ClassicTree, TreeSequence
from rflex.trees.classic.predict import scored_rows
from rflex.trees.classic.pruning import Steps, held_out_scores, snipped, steps_of
from rflex.trees.classic.state import TreeRows, TreeState, as_tree

LEAST_SHOWN_K = -1e100


@overload
def prune_tree(tree: ClassicTree, k: float, *, method: str = ..., loss: Data | None = ...) -> ClassicTree: ...
@overload
def prune_tree(tree: ClassicTree, *, best: int, method: str = ..., loss: Data | None = ...) -> ClassicTree: ...
@overload
def prune_tree(
    tree: ClassicTree,
    *,
    newdata: Data | None = ...,
    nwts: Numbers | None = ...,
    method: str = ...,
    loss: Data | None = ...,
    eps: float = ...,
) -> TreeSequence: ...
@overload
def prune_tree(
    tree: ClassicTree,
    k: Numbers | None = ...,
    best: int | None = ...,
    newdata: Data | None = ...,
    nwts: Numbers | None = ...,
    method: str = ...,
    loss: Data | None = ...,
    eps: float = ...,
) -> ClassicTree | TreeSequence: ...
@fitting_function()
def prune_tree(
    call: Call,
    /,
    tree: ClassicTree,
    k: Numbers | None = None,
    best: int | None = None,
    newdata: Data | None = None,
    nwts: Numbers | None = None,
    method: str = "deviance",
    loss: Data | None = None,
    eps: float = 0.001,
) -> ClassicTree | TreeSequence:
    """Cut a tree back at its weakest links, and give one subtree or the whole sequence.

    Parameters
    ----------
    tree : tree from `tree`
    k : float or list, optional
        The cost of a leaf. One value gives its subtree, and several give a sequence.
    best : int, optional
        Give the smallest subtree of the sequence that has at least this many leaves.
    newdata : DataFrame, optional
        Rows, with their response, on which the sequence is scored. They do not change the subtrees.
    nwts : array, optional
        Their weights.
    method : {"deviance", "misclass"}
    loss : matrix, optional
        For "misclass", the cost of predicting the class of each column for a row of the class of each row.
    eps : float
        Stands in for a probability of 0 in the deviance of new rows.

    Returns
    -------
    ClassicTree or TreeSequence
        A sequence has `size`, `dev`, `k` and `method`, and `plot` draws it.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees, chapter 3.

    Examples
    --------
    >>> fit = tree("medv ~ .", data("Boston"))
    >>> prune_tree(fit).size.tolist()
    [9, 8, 7, 6, 5, 4, 3, 2, 1]
    >>> summary(prune_tree(fit, best=4)).size
    4
    """
    return _pruned(call, tree, k, best, newdata, nwts, method, loss, eps)


@overload
def prune_misclass(tree: ClassicTree, k: float, *, loss: Data | None = ...) -> ClassicTree: ...
@overload
def prune_misclass(tree: ClassicTree, *, best: int, loss: Data | None = ...) -> ClassicTree: ...
@overload
def prune_misclass(
    tree: ClassicTree,
    *,
    newdata: Data | None = ...,
    nwts: Numbers | None = ...,
    loss: Data | None = ...,
    eps: float = ...,
) -> TreeSequence: ...
@overload
def prune_misclass(
    tree: ClassicTree,
    k: Numbers | None = ...,
    best: int | None = ...,
    newdata: Data | None = ...,
    nwts: Numbers | None = ...,
    loss: Data | None = ...,
    eps: float = ...,
) -> ClassicTree | TreeSequence: ...
@fitting_function()
def prune_misclass(
    call: Call,
    /,
    tree: ClassicTree,
    k: Numbers | None = None,
    best: int | None = None,
    newdata: Data | None = None,
    nwts: Numbers | None = None,
    loss: Data | None = None,
    eps: float = 0.001,
) -> ClassicTree | TreeSequence:
    """`prune_tree` with `method="misclass"`.

    Parameters
    ----------
    tree : classification tree from `tree`
    k, best, newdata, nwts, loss, eps : optional
        As for `prune_tree`.

    Returns
    -------
    ClassicTree or TreeSequence

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.

    Examples
    --------
    >>> prune_misclass(tree("Species ~ .", data("iris"))).dev.tolist()
    [4.0, 4.0, 6.0, 50.0, 100.0]
    """
    return _pruned(call, tree, k, best, newdata, nwts, "misclass", loss, eps)


def _pruned(
    call: Call,
    tree: ClassicTree,
    k: Numbers | None,
    best: int | None,
    newdata: Data | None,
    nwts: Numbers | None,
    method: str,
    loss: Data | None,
    eps: float,
) -> ClassicTree | TreeSequence:
    fit = as_tree(tree, call.function)
    fit.require_branches("prune")
    measure, new = _measure(fit, method, loss, eps), None
    if newdata is not None:
        rows = scored_rows(fit, newdata, nwts)[1]
        new = TreeRows(rows.ends, rows.y, np.where(np.isnan(rows.y), 0, rows.weights))
        if not new.weights.any():
            raise ValueError("newdata has no row with a response to score the subtrees on")
    elif nwts is not None:
        raise ValueError("nwts are the weights of newdata, which was not given")
    steps = steps_of(fit.nodes, measure, present(fit.per_row), new)
    complexities = steps.distinct() if k is None else _complexities(k)
    counts = steps.at(complexities)
    if k is not None and len(complexities) == 1:
        n_cuts = counts[0]
    elif best is None:
        return _sequence(steps, complexities, k is not None, measure)
    elif (is_large := steps.sizes[counts] >= as_count(best, "best", minimum=1)).any():
        n_cuts = counts[is_large].max()
    else:
        warn(f"best={best} is more than the {steps.sizes[counts].max():g} leaves of the tree, which is returned")
        n_cuts = counts.min()
    if not n_cuts:
        return tree
    return ClassicTree(snipped(fit, steps.positions[1 : n_cuts + 1].astype(np.intp), call.expressions["tree"]))


def _complexities(k: Numbers) -> np.ndarray:
    if not np.size(k):
        raise ValueError("k must hold one or more values")
    return np.array([as_number(value, "k", finite=False) for value in np.ravel(k).tolist()])


def _sequence(steps: Steps, k: np.ndarray, is_given: bool, measure: Measure) -> TreeSequence:
    counts, shown = steps.at(k), np.maximum(k, LEAST_SHOWN_K) if is_given else k
    return TreeSequence(steps.sizes[counts].astype(np.int64), steps.scores[counts], shown, measure.name)


def _measure(fit: TreeState, method: str, loss: Data | None, eps: float) -> Measure:
    eps = as_number(eps, "eps", minimum=0, maximum=1)
    if match_choice(method, ("deviance", "misclass"), "method") == "deviance":
        if loss is not None:
            raise ValueError("loss counts only under method='misclass'")
        return Measure(None, eps)
    fit.require_classes("pruning by misclassification")
    names = list(fit.class_names)
    if loss is None:
        return misclassification(len(names))
    matrix = read_numbers(in_label_order(loss, names, "loss"), "loss")
    if matrix.shape != (len(names), len(names)) or not np.isfinite(matrix).all():
        raise ValueError(f"loss must be a matrix of finite numbers, with {len(names)} rows and as many columns")
    return Measure(matrix)


@fitting_function()
def snip_tree(call: Call, /, tree: ClassicTree, nodes: Numbers | None = None) -> ClassicTree:
    """Turn some nodes into leaves.

    Parameters
    ----------
    tree : tree from `tree`
    nodes : int or list
        Node numbers, as printed.

    Returns
    -------
    ClassicTree

    Examples
    --------
    >>> snip_tree(tree("Species ~ .", data("iris")), nodes=[6, 7]).frame.index.tolist()
    [1, 2, 3, 6, 7]
    """
    fit = as_tree(tree, "snip_tree")
    if nodes is None:
        raise TypeError("snip_tree needs the numbers of the nodes; they cannot be chosen with the mouse")
    positions = pd.unique(np.array(fit.nodes.shape.positions_of(nodes, "nodes"), dtype=np.intp))
    if not (is_inner := fit.nodes.is_inner[positions]).all():
        warn(f"node {', '.join(map(str, fit.nodes.table['number'][positions[~is_inner]]))} is a leaf already")
    return ClassicTree(snipped(fit, positions[is_inner], call.expressions["tree"])) if is_inner.any() else tree


@public
def cv_tree(
    object: ClassicTree,
    rand: Data | None = None,
    FUN: Callable[..., object] | str = prune_tree,
    K: int = 10,
    *,
    method: str | None = None,
    k: Numbers | None = None,
    loss: Data | None = None,
    eps: float = 0.001,
    n_jobs: int | None = None,
) -> TreeSequence:
    """Cross-validate the sequence of a tree's subtrees, on folds from R's random stream.

    As in R, the folds' trees are grown with the default control and by deviance, however the tree itself was grown.

    Parameters
    ----------
    object : tree from `tree`
    rand : array, optional
        A label for the fold of each row of the fit.
    FUN : `prune_tree` or `prune_misclass`
    K : int
        The number of folds. Each row draws its own, so they differ in size.
    method, k, loss, eps : optional
        As for `prune_tree`.
    n_jobs : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    TreeSequence
        Its `dev` is the total deviance, or loss, of the held-out rows.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.

    Examples
    --------
    >>> set_seed(1)
    >>> round(float(cv_tree(tree("medv ~ .", data("Boston"))).dev[0]), 2)
    11744.91
    """
    fit = as_tree(object, "cv_tree")
    fit.require_branches("cross-validate")
    name = str(getattr(FUN, "__name__", FUN)).replace(".", "_")
    if match_choice(name, ("prune_tree", "prune_misclass"), "FUN") == "prune_misclass":
        method = match_choice(method or "misclass", ("misclass",), "method")
    measure, rows = _measure(fit, method or "deviance", loss, eps), present(fit.per_row)
    steps = steps_of(fit.nodes, measure, rows)
    complexities = steps.distinct() if k is None else _complexities(k)
    with borrowed_stream() as stream:
        if rand is None:
            labels = sample_positions(stream, as_count(K, "K", minimum=2), len(rows.y), replace=True)
        else:
            labels = _fold_labels(fit, rand, len(rows.y))
        if np.ptp(labels[rows.weights > 0]) == 0:
            raise ValueError("all the rows are in one fold, so none are left to grow its tree")
        scores = held_out_scores(fit, measure, complexities, pd.factorize(labels)[0], n_jobs)
    if fit.growth != Growth():
        warn("as in R, cv_tree grows the folds' trees with the default control and split, not those of this tree")
    own = _sequence(steps, complexities, k is not None, measure)
    return TreeSequence(own.size, scores, own.k, own.method)


def _fold_labels(fit: TreeState, rand: Data, n_rows: int) -> np.ndarray:
    fit.rows.align(rand, "rand")
    column = read_vector(rand, "rand")
    if len(column) != n_rows:
        raise ValueError(f"rand has {len(column)} values but the fit has {n_rows} rows")
    if column.missing().any():
        raise ValueError("rand has missing values; each row needs a fold")
    return column.values
