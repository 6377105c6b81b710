"""Smaller trees from a fitted one, and held-out predictions at each size."""

from dataclasses import replace
from typing import Any

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, match_choice, public, warn
from rflex.base.random import borrowed_stream
from rflex.formatting.numbers import format_numbers
from rflex.numerics.memory import require_memory
from rflex.trees.cart.control import checked_xval, rpart_control
from rflex.trees.cart.model import Rpart, as_tree


@public
def prune(tree: Rpart, cp: float | str) -> Rpart:
    """Cut a tree back to the splits whose complexity exceeds `cp`.

    Parameters
    ----------
    tree : tree from `rpart`
    cp : float, "min" or "1se"
        "min" takes the row of the cp table with the least cross-validated error, and "1se" the smallest tree within
        one standard error of that.

    Examples
    --------
    >>> set_seed(1)
    >>> fit = rpart("upo3 ~ .", data("ozone"), cp=0.003)
    >>> len(prune(fit, cp=0.05).frame)
    7
    >>> len(prune(fit, cp="1se").frame) < len(fit.frame)
    True
    """
    fit = as_tree(tree, "prune")
    if isinstance(cp, str):
        rule = match_choice(cp, ("1se", "min"), "cp, unless it is a number,")
        errors, spreads = validated_errors(fit, f"cp={rule!r}")
        best = lowest(errors)
        cp = fit.cp_columns[0, best if rule == "min" else np.argmax(errors <= errors[best] + spreads[best])]
    else:
        cp = as_number(cp, "cp", finite=False)
    tossed = fit.tree.is_inner & (fit.tree.nodes["complexity"] <= cp)
    if not tossed.any():
        return fit
    table = fit.cp_columns[:, np.sort(np.unique(np.maximum(fit.cp_columns[0], cp), return_index=True)[1])]
    table[0, -1] = cp
    smaller, width = fit.tree.snipped(tossed), fit.csplit_width()
    return replace(fit, tree=smaller, cp_columns=table, kept_csplit_width=width, kept_importance=None)


prune_rpart = prune


def validated_errors(fit: Rpart, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """`xerror` and `xstd`."""
    if len(fit.cp_columns) < 5:
        raise ValueError(f"{purpose} needs cross-validation; fit the tree with xval above 1")
    return fit.cp_columns[3], fit.cp_columns[4]


def lowest(errors: np.ndarray) -> int:
    """The first row with the least error."""
    return int(np.argmin(np.where(np.isnan(errors), np.inf, errors)))


def node_positions(fit: Rpart, numbers: Any, name: str) -> list[int]:
    """Where the nodes with these numbers stand in the frame. Unknown ones are left out, with a warning."""
    wanted = [as_count(number, name, minimum=None) for number in np.ravel(numbers).tolist()]
    position = {number: i for i, number in enumerate(fit.tree.nodes["number"].tolist())}
    if unknown := [str(number) for number in wanted if number not in position]:
        warn(f"this tree has no node {', '.join(unknown)}")
    return [position[number] for number in wanted if number in position]


@public
def snip_rpart(x: Rpart, toss: Any) -> Rpart:
    """Turn some nodes into leaves. The cp table and the importances stay those of the whole tree.

    Parameters
    ----------
    x : tree from `rpart`
    toss : int or list
        Node numbers, as printed.

    Examples
    --------
    >>> snip_rpart(rpart("Kyphosis ~ .", data("kyphosis")), toss=5).frame.index.tolist()
    [1, 2, 4, 5, 3]
    """
    fit = as_tree(x, "snip_rpart")
    tossed = np.zeros(len(fit.tree.nodes), dtype=bool)
    tossed[node_positions(fit, toss, "toss")] = True
    smaller = fit.tree.snipped(tossed)
    return replace(fit, tree=smaller, kept_csplit_width=fit.csplit_width(), kept_importance=fit.importances())


@public
def xpred_rpart(
    fit: Rpart, xval: Any = 10, cp: Any = None, return_all: bool = False, *, n_jobs: int | None = None
) -> Any:
    """Predict each row from the tree grown without its fold, at several complexities.

    Parameters
    ----------
    fit : tree from `rpart`
    xval : int or array
        The number of folds, which are drawn from R's stream, or each row's fold from 1.
    cp : array, optional
        By default there is one value for each row of the cp table.
    return_all : bool
        For other methods than anova, return an array of row by cp by the node's value and its class weights or events.
    n_jobs : int, optional

    Examples
    --------
    >>> xpred_rpart(rpart("mpg ~ wt + hp", data("mtcars")), xval=4, cp=[0.5, 0.1]).shape
    (32, 2)
    """
    from rflex.trees.cart.growing import Grower, draw_folds

    fit = as_tree(fit, "xpred_rpart")
    fit.rows.align(xval, "xval")
    xval = checked_xval(xval)
    order: Any = slice(None)
    if cp is None:
        tabled = fit.cp_columns[0]
        with np.errstate(invalid="ignore"):
            cp = np.append((1 + tabled[0]) / 2, np.sqrt(tabled[:-1] * tabled[1:]))
    else:
        cp = np.array([as_number(value, "cp", finite=False) for value in np.ravel(cp).tolist()])
        if not len(cp):
            raise ValueError("cp must hold one or more values")
        order = np.argsort(-cp, kind="stable")
    x, width = fit.predictor_values, fit.numresp if as_flag(return_all, "return_all") else 1
    require_memory(8 * x.shape[1] * len(cp) * width, f"a prediction for each row at {len(cp)} values of cp")
    grower = Grower(x.copy(), fit.predictors, fit.response, rpart_control(**fit.control), np.ones(len(x)), n_jobs)
    with borrowed_stream() as stream:
        folds = draw_folds(xval, fit.rows, x.shape[1], stream)
        if folds is None:
            raise ValueError("xval must give at least two folds")
    values = grower.held_out_values(folds, cp[order], float(fit.tree.nodes["risk"][0]), width)
    values = values[:, np.argsort(order)] if isinstance(order, np.ndarray) else values
    return values if width > 1 else fit.rows.label(values[:, :, 0], format_numbers(cp))
