"""The front doors to a tree's subtrees: one of them, or held-out predictions at each size."""

import numpy as np

from rflex.arguments import as_flag, as_number, public, require_model, warn
from rflex.base.random import borrowed_stream
from rflex.formatting.numbers import format_numbers
from rflex.hints import Numbers, RowMatrix
from rflex.numerics.memory import require_memory
from rflex.state import present
from rflex.trees.cart.control import checked_xval, rpart_control
from rflex.trees.cart.model import Rpart
from rflex.trees.cart.pruning import snipped
from rflex.trees.cart.state import as_tree


@public
def prune(tree: Rpart, cp: float | str) -> Rpart:
    """Cut a tree back to the splits whose complexity exceeds `cp`.

    Parameters
    ----------
    tree : tree from `rpart`
    cp : float, "min" or "1se"
        "min" takes the row of the cp table with the least cross-validated error, and "1se" the smallest tree within
        one standard error of that.

    Returns
    -------
    Rpart
        A new tree; the one given is unchanged.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.

    Examples
    --------
    >>> set_seed(1)
    >>> fit = rpart("upo3 ~ .", data("ozone"), cp=0.003)
    >>> len(prune(fit, cp=0.05).frame)
    7
    >>> len(prune(fit, cp="1se").frame) < len(fit.frame)
    True
    """
    return require_model(tree, Rpart, "prune", "rpart").prune(cp)


prune_rpart = prune


@public
def snip_rpart(x: Rpart, toss: Numbers) -> Rpart:
    """Turn some nodes into leaves. The cp table and the importances stay those of the whole tree.

    Parameters
    ----------
    x : tree from `rpart`
    toss : int or list
        Node numbers, as printed.

    Returns
    -------
    Rpart
        A new tree; the one given is unchanged.

    Examples
    --------
    >>> snip_rpart(rpart("Kyphosis ~ .", data("kyphosis")), toss=5).frame.index.tolist()
    [1, 2, 4, 5, 3]
    """
    return Rpart(snipped(as_tree(x, "snip_rpart"), toss))


@public
def xpred_rpart(
    fit: Rpart, xval: Numbers = 10, cp: Numbers | None = None, return_all: bool = False, *, n_jobs: int | None = None
) -> RowMatrix:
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

    Returns
    -------
    DataFrame or ndarray
        A row for each row of the fit, and a column for each complexity.

    References
    ----------
    Therneau and Atkinson (1997), An introduction to recursive partitioning using the RPART routines, Mayo Clinic
    technical report 61.

    Examples
    --------
    >>> xpred_rpart(rpart("mpg ~ wt + hp", data("mtcars")), xval=4, cp=[0.5, 0.1]).shape
    (32, 2)
    """
    from rflex.trees.cart.growing import Grower, draw_folds

    state = as_tree(fit, "xpred_rpart")
    x, observed = present(state.predictor_values), present(state.per_row).observed
    fit.rows.align(xval, "xval")
    if state.call.arguments.get("cost") is not None:
        warn("as in R, xpred_rpart grows its trees without the fit's cost")
    wanted_folds, order = checked_xval(xval), None
    if cp is None:
        tabled = state.cp_columns[0]
        with np.errstate(invalid="ignore"):
            complexities = np.append((1 + tabled[0]) / 2, np.sqrt(tabled[:-1] * tabled[1:]))
    else:
        complexities = np.array([as_number(value, "cp", finite=False) for value in np.ravel(cp).tolist()])
        if not len(complexities):
            raise ValueError("cp must hold one or more values")
        order = np.argsort(-complexities, kind="stable")
    width = fit.numresp if as_flag(return_all, "return_all") else 1
    require_memory(
        8 * x.shape[1] * len(complexities) * width, f"a prediction for each row at {len(complexities)} values of cp"
    )
    grower = Grower(
        x.copy(), state.predictors, state.method, observed, rpart_control(**state.control), np.ones(len(x)), n_jobs
    )
    with borrowed_stream() as stream:
        folds = draw_folds(wanted_folds, fit.rows, x.shape[1], stream)
        if folds is None:
            raise ValueError("xval must give at least two folds")
    values = grower.held_out_values(
        folds, complexities if order is None else complexities[order], float(state.tree.nodes["risk"][0]), width
    )
    values = values if order is None else values[:, np.argsort(order)]
    return values if width > 1 else fit.rows.label(values[:, :, 0], format_numbers(complexities))
