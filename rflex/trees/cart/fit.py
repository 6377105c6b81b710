"""The front door: from a formula and data to a fitted tree."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_options, warn
from rflex.base.random import borrowed_stream
from rflex.columns.labelled import in_label_order
from rflex.design.build import Rules, model_frame
from rflex.design.missing import na_action_name
from rflex.formatting.named_list import NamedList
from rflex.hints import NaAction, Numbers, Options, RowArgument, Subset, Table
from rflex.language.call import Call, fitting_function
from rflex.numerics.memory import require_memory
from rflex.trees.cart.control import NAMES, rpart_control
from rflex.trees.cart.methods.means import Means
from rflex.trees.cart.model import Rpart
from rflex.trees.cart.response import read_response
from rflex.trees.cart.state import RpartRows, RpartState
from rflex.trees.predictors import TreePredictors, refuse_interactions, vectors_of

RULES = Rules(
    "rpart",
    na_action="na.rpart",
    needs_predictors=True,
    only_ranks_predictors=True,
    takes_infinite_predictors=True,
    keeps_data=False,
)
USUAL_OPTIONS = rpart_control()


def na_rpart(x: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that lack the response, which is the first column, or lack everything else.

    It is the default `na_action` of `rpart`.

    Parameters
    ----------
    x : DataFrame

    Returns
    -------
    DataFrame
        The rows that remain.

    Examples
    --------
    >>> len(na_rpart(data("airquality")))
    116
    """
    return x[x.iloc[:, 0].notna() & x.iloc[:, 1:].notna().any(axis=1)]


@fitting_function("formula data weights subset na_action method model x y parms control cost ...")
def rpart(
    call: Call,
    /,
    formula: str,
    data: Table | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    method: str | None = None,
    model: bool = False,
    x: bool = False,
    y: bool = True,
    parms: Options | None = None,
    control: Options | None = None,
    cost: Numbers | Mapping[str, float] | None = None,
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float | None = None,
    maxcompete: int | None = None,
    maxsurrogate: int | None = None,
    usesurrogate: int | None = None,
    xval: Numbers | None = None,
    surrogatestyle: int | None = None,
    maxdepth: int | None = None,
    n_jobs: int | None = None,
) -> Rpart:
    """Grow a classification or regression tree, and cross-validate its subtrees on R's random stream.

    Parameters
    ----------
    formula : str
        Each term is one predictor; interactions are not allowed.
    data : DataFrame, optional
    weights, subset : array or str, optional
        A string is an R expression on the data.
    na_action : optional
        By default a row is dropped only if it lacks the response or all the predictors.
    method : {"anova", "class", "poisson", "exp"}, optional
        By default "class" for a factor, "exp" for `Surv(time, status)`, "poisson" for `cbind(time, events)`, and
        otherwise "anova".
    model, x, y : bool
        Whether to offer the model frame, the predictor matrix and the response as components.
    parms : dict, optional
        For "class": `prior`, `loss` (true classes in rows) and `split` ("gini" or "information"). For "poisson" and
        "exp": `shrink` and `method` ("deviance" or "sqrt").
    control : dict, optional
        Options as for `rpart_control`.
    cost : array, optional
        A positive number for each predictor, which divides the improvement of its splits.
    minsplit, minbucket, cp, maxcompete, maxsurrogate, usesurrogate, xval, surrogatestyle, maxdepth : optional
        The options of `rpart_control`, in place of `control`.
    n_jobs : int, optional
        The most threads to use; all cores by default. The result does not depend on it.

    Returns
    -------
    Rpart
        The tree, with R's components, such as `frame`, `cptable` and `variable_importance`.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.

    Therneau and Atkinson (1997), An introduction to recursive partitioning using the RPART routines, Mayo Clinic
    technical report 61.

    Examples
    --------
    >>> fit = rpart("Kyphosis ~ Age + Number + Start", data("kyphosis"))
    >>> fit.frame["var"].tolist()[:4]
    ['Start', 'Start', '<leaf>', 'Age']
    >>> predict(fit, {"Age": 60, "Number": 4, "Start": 5}, type="class").tolist()
    ['present']
    """
    from rflex.trees.cart.growing import Grower, draw_folds

    given = (minsplit, minbucket, cp, maxcompete, maxsurrogate, usesurrogate, surrogatestyle, maxdepth, xval)
    direct = {name: value for name, value in zip(NAMES, given) if value is not None}
    if direct and control is not None:
        raise TypeError(f"pass {', '.join(direct)} inside control=, or leave control= out; the two cannot be mixed")
    chosen_options = direct or as_options(control, NAMES, "control")
    options = rpart_control(**chosen_options) if chosen_options else NamedList(USUAL_OPTIONS)
    offered = tuple(name for name, flag in (("model", model), ("x", x), ("y", y)) if as_flag(flag, name))
    if na_action is not None and na_action_name(na_action, ("na.rpart",)) == "na.rpart":
        na_action = None
    frame = model_frame(RULES, call.scope, formula, data, weights=weights, subset=subset, na_action=na_action)
    refuse_interactions(frame.terms)
    (chosen, observed), columns = read_response(frame, method, parms), frame.predictors
    predictors = TreePredictors.of(columns)
    costs = _checked_costs(cost, predictors.names)
    if options["minbucket"] == 0 and isinstance(chosen, Means):
        warn("minbucket=0 is taken as 1; R would return the root alone")
    require_memory(16 * frame.n_rows * len(costs), "the data of this tree")
    values = np.array(vectors_of(columns))
    grower = Grower(values, predictors, chosen, observed, options, costs, n_jobs)
    with borrowed_stream() as stream:
        frame.rows.align(xval, "xval")
        folds = draw_folds(options["xval"], frame.rows, frame.n_rows, stream)
    tree, ends, table = grower.fit(folds)
    kept_frame = frame.to_pandas().copy() if "model" in offered else None
    state = RpartState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        method=chosen,
        predictors=predictors,
        control=options,
        tree=tree,
        cp_columns=table,
        offered=offered,
        per_row=RpartRows(ends, observed, kept_frame),
        predictor_values=values,
    )
    return Rpart(state)


def _checked_costs(cost: Numbers | Mapping[str, float] | None, names: list[str]) -> np.ndarray:
    if cost is None:
        return np.ones(len(names))
    costs = np.ravel(in_label_order(cost, names, "cost"))
    if len(costs) != len(names):
        raise ValueError(f"cost has {len(costs)} values, but there are {len(names)} predictors")
    if costs.dtype.kind not in "fiu" or not (np.isfinite(costs) & (costs > 0)).all():
        raise ValueError("cost must hold positive numbers")
    return costs.astype(float)
