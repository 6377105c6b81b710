"""The front door: from a formula and data to a fitted tree."""

import numpy as np

from rflex.arguments import as_flag, match_choice, warn
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.missing import na_action_name
from rflex.hints import NaAction, Options, RowArgument, Subset, Table
from rflex.language.call import Call, fitting_function
from rflex.numerics.memory import require_memory
from rflex.trees.classic.control import Growth, growth_of
from rflex.trees.classic.missing import with_missing_levels
from rflex.trees.classic.model import ClassicTree
from rflex.trees.classic.nodes import MOST_LEVELS
from rflex.trees.classic.predict import response_of
from rflex.trees.classic.state import TreeRows, TreeState
from rflex.trees.predictors import TreePredictors, refuse_interactions, vectors_of

RULES = Rules("tree", only_ranks_predictors=True, keeps_data=False)
SLOW_LEVELS = 25
LARGEST_SUM = 1e153  # the search squares sums of w y, and multiplies them by a weight


@fitting_function("formula data weights subset na_action control method split model x y wts ...")
def tree(
    call: Call,
    /,
    formula: str,
    data: Table | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    control: Options | None = None,
    method: str = "recursive.partition",
    split: str = "deviance",
    model: bool = False,
    x: bool = False,
    y: bool = True,
    wts: bool = True,
    mincut: float | None = None,
    minsize: float | None = None,
    mindev: float | None = None,
    n_jobs: int | None = None,
) -> ClassicTree:
    """Grow a classification or regression tree by deviance, as R's package tree does.

    Parameters
    ----------
    formula : str
        A factor as the response gives a classification tree. Each term is one predictor, and a factor may have 32
        levels. An offset is subtracted from the response, and predictions leave it out.
    data : DataFrame, optional
    weights, subset : array or str, optional
        A string is an R expression on the data. Weights count as rows do.
    na_action : optional
        By default incomplete rows are dropped. Under `na_pass` a row stops at the first split whose predictor it lacks,
        and under `na_tree_replace` a factor's missing values are a level.
    control : dict, optional
        From `tree_control`, or its arguments.
    method : {"recursive.partition", "model.frame"}
        The second returns the model frame and fits nothing.
    split : {"deviance", "gini"}
    model, x, y, wts : bool
        Whether to offer the model frame, the predictor matrix, the response and the weights as components.
    mincut, minsize, mindev : float, optional
        The options of `tree_control`, in place of `control`.
    n_jobs : int, optional
        The most threads to use; all cores by default. The result does not depend on it.

    Returns
    -------
    ClassicTree

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.
    Ripley (1996), Pattern Recognition and Neural Networks, chapter 7.

    Examples
    --------
    >>> fit = tree("medv ~ .", data("Boston"))
    >>> summary(fit).size
    9
    >>> labels(fit).tolist()[:3]
    ['root', 'rm < 6.941', 'lstat < 14.4']
    """
    from rflex.trees.classic.growing import Grower

    is_gini = match_choice(split, ("deviance", "gini"), "split") == "gini"
    wants_frame = match_choice(method, ("recursive.partition", "model.frame"), "method") == "model.frame"
    offered = tuple(name for name, flag in {"model": model, "x": x, "y": y, "wts": wts}.items() if as_flag(flag, name))
    action = "na.omit" if na_action is None else na_action_name(na_action, ("na.tree.replace",))
    applied = {"na.tree.replace": "na.pass", "na.exclude": "na.omit"}.get(action, action)  # R pads nothing
    frame = model_frame(RULES, call.scope, formula, data, weights=weights, subset=subset, na_action=applied)
    filled: list[str] = []
    if action == "na.tree.replace":
        frame, filled = with_missing_levels(frame, np.isnan(response_of(frame) + _given_weights(frame)))
    if wants_frame:
        return frame.to_pandas().copy()  # type: ignore[return-value]
    observed, response = response_of(frame), frame[frame.terms.variables[0].expr]
    n_classes = len(response.levels) * response.is_factor
    row_weights = np.where(np.isnan(observed + _given_weights(frame)), 0.0, _given_weights(frame))
    direct = {"mincut": mincut, "minsize": minsize, "mindev": mindev}
    growth = growth_of(control, {k: value for k, value in direct.items() if value is not None}, frame.n_rows, is_gini)
    predictors = TreePredictors.of(frame.predictors, ".")
    require_memory(20 * frame.n_rows * len(predictors.names), "the data of this tree")
    values = np.array(vectors_of(frame.predictors)).reshape(len(predictors.names), frame.n_rows)
    _check_weights(row_weights, observed, growth)
    _check_predictors(frame, predictors, values, n_classes)
    if is_gini:
        _check_gini(values, n_classes)
    nodes, ends = Grower(values, predictors, observed, row_weights, n_classes, growth, n_jobs).grow()
    kept_frame = frame.to_pandas().copy() if "model" in offered else None
    state = TreeState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        predictors=predictors,
        nodes=nodes,
        growth=growth,
        per_row=TreeRows(ends, observed, row_weights, kept_frame),
        predictor_values=values,
        offered=offered,
        filled=tuple(map(predictors.names.index, filled)),
    )
    return ClassicTree(state)


def _given_weights(frame: ModelFrame) -> np.ndarray:
    return np.ones(frame.n_rows) if frame.weights is None else frame.weights


def _check_weights(weights: np.ndarray, y: np.ndarray, growth: Growth) -> None:
    count, total = np.count_nonzero(weights), weights.sum()
    if not count:
        raise ValueError("no row has both a response and a weight above 0")
    if total > (LARGEST_SUM / max(1, np.nanmax(np.abs(y)))) ** (2 / 3):
        raise ValueError("the weights or the response are too large for their sums to be squared; rescale them")
    if total < growth.minsize <= count:
        raise ValueError(
            f"the weights sum to {total:g}, so no node reaches minsize={growth.minsize}; weights count as rows do, "
            "so scale them to a mean of 1"
        )


def _check_predictors(frame: ModelFrame, predictors: TreePredictors, values: np.ndarray, n_classes: int) -> None:
    refuse_interactions(frame.terms)
    for name, levels in zip(predictors.names, predictors.levels):
        if len(levels) > MOST_LEVELS:
            raise ValueError(f"tree takes factors of {MOST_LEVELS} levels at most, and {name!r} has {len(levels)}")
    for name, count, codes in zip(predictors.names, predictors.unordered_levels(), values):
        if n_classes > 2 and count >= SLOW_LEVELS and (used := len(np.unique(codes[codes > 0]))) >= SLOW_LEVELS:
            warn(f"with more than two classes, all 2^{used - 1} splits of {name!r} are tried, which will take long")


def _check_gini(values: np.ndarray, n_classes: int) -> None:
    if not n_classes:
        raise ValueError("split='gini' is for classification trees, and the response is not a factor")
    if np.isnan(values).any():
        raise ValueError("split='gini' cannot take predictors with missing values")
    warn(
        "split='gini' gives R's tree, which scores the first cut of each numeric predictor wrongly and so often splits "
        "off just mincut rows; rpart splits by Gini's index"
    )
