"""R's generic functions. Each hands its arguments to the model's own method, whose docstring lists them."""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypeVar, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, guarded, invisible, keyword_names, public, warn
from rflex.base.summaries import FrameSummary, VectorSummary, summarise_data
from rflex.design.build import Rules, model_frame
from rflex.design.matrix import Coding
from rflex.design.terms import Formula, parse_formula
from rflex.formatting.named_list import NamedList
from rflex.graphics.pages import Drawn
from rflex.hints import Data, Options, RowMatrix, RowResult, RowVector, Table
from rflex.language.call import argument_expressions
from rflex.language.deparse import deparse, deparse_lines
from rflex.language.expression import Expr
from rflex.language.scope import Scope
from rflex.model import Components, LogLik, Model, update_model
from rflex.state import ModelState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Result = TypeVar("Result", covariant=True)
Fit = TypeVar("Fit", bound=Model[ModelState])
Coefficients: TypeAlias = pd.Series | pd.DataFrame


class Summarised(Protocol[Result]):
    @property
    def summary(self) -> Callable[..., Result]: ...


class Predicting(Protocol[Result]):
    @property
    def predict(self) -> Callable[..., Result]: ...


class Plotted(Protocol[Result]):
    @property
    def plot(self) -> Callable[..., Result]: ...


class Tested(Protocol[Result]):
    @property
    def anova(self) -> Callable[..., Result]: ...


def _member(model: object, name: str, generic: str | None = None) -> Any:
    is_ours = isinstance(model, Components) or type(model).__module__.startswith("rflex.")
    if is_ours and (hasattr(type(model), name) or hasattr(model, name)):
        return getattr(model, name)
    kind = f"a model from {model.call.function}" if isinstance(model, Model) else f"a {type(model).__name__}"
    raise TypeError(f"{generic or name}() does not apply to {kind}")


def _value(model: object, name: str) -> Any:
    """R has both a component and a function of these names, so a model may have either."""
    member = _member(model, name)
    return member() if callable(member) else member


@overload
def summary(object: Summarised[Result], *args: object, **kwargs: object) -> Result: ...
@overload
def summary(object: Data, *args: object, **kwargs: object) -> VectorSummary | FrameSummary: ...
@public
def summary(object: object, *args: Any, **kwargs: Any) -> object:
    """Summarise a model, a vector or a data frame. The result prints as R's text, and holds R's components.

    Parameters
    ----------
    object : model, DataFrame, Series or array
    *args, **kwargs
        Those of the model's `summary` method.

    Returns
    -------
    summary
        Print it for R's text, or read its components as attributes.

    Examples
    --------
    >>> round(summary(lm("dist ~ speed", data("cars"))).r_squared, 4)
    0.6511
    """
    if isinstance(object, Components):
        return _member(object, "summary")(*args, **kwargs)
    return summarise_data(object, *args, **kwargs)


@overload
def predict(object: Predicting[object], *args: object, se_fit: Literal[True], **kwargs: object) -> NamedList: ...
@overload
def predict(object: Predicting[Result], *args: object, **kwargs: object) -> Result: ...
@public
def predict(object: object, *args: object, **kwargs: object) -> object:
    """Predict for new rows, or for those of the fit. There is one result for each row, under that row's label.

    `help(fit.predict)` explains the arguments for one model. Beside `newdata`, the chief ones are:

    ===================  ==============================================================================================
    lm                   interval="confidence" or "prediction", level, se_fit, type="terms"
    glm, backfit         type="link", "response" or "terms"; se_fit
    gam, bam             type="link", "response", "terms", "iterms" or "lpmatrix"; se_fit, terms, exclude
    earth                type="link", "response", "class" or "terms"; interval, level, thresh
    nnet; multinom       type="raw" or "class"; type="class" or "probs"
    rpart                type="vector", "prob", "class" or "matrix"
    tree                 type="vector", "class", "where" or "tree"; split
    randomForest         type="response", "prob" or "vote"; predict_all, proximity, nodes, cutoff
    gbm                  n_trees, type="link" or "response"
    loess                se
    smooth_spline        x in place of newdata, and deriv
    ===================  ==============================================================================================

    Parameters
    ----------
    object : model
    *args, **kwargs
        `newdata`, and the other arguments of the model's `predict` method, such as `type` and `se_fit`. `newdata` may
        be a list of dicts, one for each row. Every model also takes `unseen`: a level that the fit never saw is an
        "error", or is "missing".

    Returns
    -------
    Series, DataFrame, ndarray or NamedList
        With `se_fit`, a list with `fit` and `se_fit`. Rows without labels give results without labels.

    Examples
    --------
    >>> predict(lm("dist ~ speed", data("cars")), {"speed": [10, 20]}).round(2).tolist()
    [21.74, 61.07]
    >>> fit = lm("Petal.Width ~ Species", data("iris"))
    >>> predict(fit, [{"Species": "setosa"}, {"Species": "rose"}], unseen="missing").round(3).tolist()
    [0.246, nan]
    """
    return _member(object, "predict")(*args, **kwargs)


@overload
def plot(x: Plotted[Result], *args: object, **kwargs: object) -> Result: ...
@overload
def plot(x: Data, *args: object, **kwargs: object) -> Drawn: ...
@invisible
def plot(x: object, *args: Any, **kwargs: Any) -> object:
    """Draw a model's usual plot with matplotlib, and return what was drawn on.

    `help(fit.plot)` explains the arguments for one model. The chief ones, and where they are all listed:

    ===================  ==============================================================================================
    lm, glm              which, id_n: help("rflex.linear.plots.plot_diagnostics")
    gam, bam             select, pages, residuals, shade, scheme, scale, all_terms: help(plot_gam)
    backfit              se, residuals, terms: help(plot_Gam)
    earth                which, nresponse: help("rflex.mars.plots.plot_earth")
    rpart                uniform, branch, compress, margin; then text(fit). See also rpart_plot and plotcp.
    tree                 type="proportional" or "uniform"; then text(fit)
    randomForest         type. See also varImpPlot and partialPlot.
    gbm                  i_var, n_trees, return_grid, type: help(plot_gbm)
    ===================  ==============================================================================================

    Parameters
    ----------
    x : model or numbers
        Numbers are drawn against their positions, or as the horizontal axis of a second vector `y`.
    *args, **kwargs
        Those of the model's `plot` method: R's own, cosmetic ones such as `col` and `main`, and `ax`.

    Returns
    -------
    Axes or ndarray
        The axes, unless the model's `plot` method says otherwise.

    Examples
    --------
    >>> axes = plot(gam("upo3 ~ s(vdht) + s(sbtp)", data("ozone")), pages=1)
    """
    if isinstance(x, Components) or (type(x).__module__.startswith("rflex.") and _has_own_plot(x)):
        return _member(x, "plot")(*args, **kwargs)
    from rflex.graphics.scatter import plot_numbers

    return plot_numbers(x, *args, **kwargs)


@invisible
def text(x: object, *args: object, **kwargs: object) -> "Axes":
    """Label the tree that `plot` drew, in the largest type at which no labels collide.

    Parameters
    ----------
    x : tree
    *args, **kwargs
        Those of the model's `text` method, such as `use_n`, `all`, `pretty` and `cex`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> fit = rpart("Kyphosis ~ .", data("kyphosis"))
    >>> nodes = plot(fit, uniform=True)
    >>> text(fit, use_n=True).texts[0].get_text()
    'Start>=8.5'
    """
    return _member(x, "text")(*args, **kwargs)


def labels(object: object, *args: object, **kwargs: object) -> RowMatrix:
    """The condition on the branch into each node of a tree.

    Parameters
    ----------
    object : tree
    *args, **kwargs
        Those of the model's `labels` method, such as `pretty` and `collapse`.

    Returns
    -------
    DataFrame or ndarray
        A label for each node.

    Examples
    --------
    >>> labels(rpart("Sepal.Width ~ Species", data("iris")), pretty=0).tolist()[:2]
    ['root', 'Species=versicolor,virginica']
    """
    return _member(object, "labels")(*args, **kwargs)


def _has_own_plot(x: object) -> bool:
    return any("plot" in vars(kind) for kind in type(x).__mro__ if kind.__module__.startswith("rflex."))


@public
def coef(object: Components, *args: object, **kwargs: object) -> Coefficients:
    """The coefficients of a model, or the coefficient table of its summary.

    Parameters
    ----------
    object : model or summary

    Returns
    -------
    Series or DataFrame
        Under the coefficients' names.

    Examples
    --------
    >>> coef(lm("dist ~ speed", data("cars"))).round(3).to_dict()
    {'(Intercept)': -17.579, 'speed': 3.932}
    """
    if not hasattr(object, "coef") and hasattr(object, "coefficients"):
        return object.coefficients
    return _member(object, "coef")(*args, **kwargs)


coefficients = coef


@public
def fitted(object: Components, *args: object, **kwargs: object) -> RowResult:
    """The fitted values. Under `na_exclude`, the rows that were left out are NaN.

    Parameters
    ----------
    object : model

    Returns
    -------
    Series, DataFrame or ndarray
        A result for each row, under its label if the rows have labels.

    Examples
    --------
    >>> fitted(lm("dist ~ speed", data("cars"))).head(2).round(2).tolist()
    [-1.85, -1.85]
    """
    return _member(object, "fitted")(*args, **kwargs)


@public
def residuals(object: Components, *args: object, **kwargs: object) -> RowResult:
    """The residuals. Under `na_exclude`, the rows that were left out are NaN.

    Parameters
    ----------
    object : model
    *args, **kwargs
        `type`, for the models that have several kinds.

    Returns
    -------
    Series, DataFrame or ndarray
        A result for each row, under its label if the rows have labels.

    Examples
    --------
    >>> residuals(lm("dist ~ speed", data("cars"))).head(2).round(2).tolist()
    [3.85, 11.85]
    """
    return _member(object, "get_residuals", "residuals")(*args, **kwargs)


resid = residuals


@public
def anova(object: Tested[Result], *others: Components, **kwargs: object) -> Result:
    """Test a model's terms, or compare nested models.

    Parameters
    ----------
    object, *others : models of one kind
    **kwargs
        Those of the model's `anova` method, such as `test`.

    Returns
    -------
    table or summary
        It prints as in R.

    Examples
    --------
    >>> anova(lm("dist ~ speed", data("cars")))["Df"].tolist()
    [1, 48]
    """
    return _member(object, "anova")(*others, **kwargs)


def _called_by_name(generic: Callable[..., object], name: str) -> Callable[..., object]:
    """R's method for one class, which on a model of another gives other numbers than the generic does."""

    @functools.wraps(generic)
    def method(object: object, *args: object, **kwargs: object) -> object:
        if name in getattr(object, "_dispatches_to", ()):
            return generic(object, *args, **kwargs)
        return _member(object, name)(*args, **kwargs)

    return method


# The methods that R scripts often call by name. Those of gam were also the names of backfit's.
anova_gam, predict_gam, summary_gam = anova, predict, summary
predict_glm, predict_lm = _called_by_name(predict, "predict_glm"), _called_by_name(predict, "predict_lm")
summary_glm, summary_lm = _called_by_name(summary, "summary_glm"), _called_by_name(summary, "summary_lm")


@public
def update(object: Fit, formula: str | list[str] | None = None, **changes: object) -> Fit:
    """Fit a model again with a changed formula or arguments.

    Parameters
    ----------
    object : model
    formula : str, optional
        A `.` stands for the old formula's side.
    **changes
        Arguments of the fitting function; None removes one. A model loaded from a pickle needs `data=` again.

    Returns
    -------
    model
        A new fit; the one given is unchanged.

    Examples
    --------
    >>> formula(update(lm("mpg ~ wt * hp", data("mtcars")), "log(.) ~ . - wt:hp"))
    log(mpg) ~ wt + hp
    """
    _member(object, "refit", "update")
    return update_model(object, formula, changes, update, sys._getframe(2))


@public
def formula(x: Components | str) -> Formula:
    """A model's formula, with `.` written out, as a string that prints as in R.

    Parameters
    ----------
    x : model or str

    Returns
    -------
    str

    Examples
    --------
    >>> formula(lm("Volume ~ .", data("trees")))
    Volume ~ Girth + Height
    """
    return Formula("\n".join(deparse_lines(parse_formula(x)))) if isinstance(x, str) else _member(x, "formula")


@overload
def deviance(object: Components) -> float: ...
@overload
def deviance(object: Components, detail: bool) -> float | np.ndarray: ...
@public
def deviance(object: Components, detail: bool = False) -> float | np.ndarray:
    """The deviance; for least squares, the weighted residual sum of squares.

    Parameters
    ----------
    object : model
    detail : bool
        For a model from `tree`, give the deviance of each node.

    Returns
    -------
    float or ndarray
        For several responses, one value for each.

    Examples
    --------
    >>> round(deviance(lm("dist ~ speed", data("cars"))), 2)
    11353.52
    """
    if not as_flag(detail, "detail"):
        return _value(object, "deviance")
    method = _member(object, "deviance")
    if not callable(method) or "detail" not in (keyword_names(method) or ()):
        raise TypeError("deviance() takes detail=True only for a model from tree")
    return method(detail=True)


@public
def df_residual(object: Components) -> float:
    """The residual degrees of freedom.

    Parameters
    ----------
    object : model

    Returns
    -------
    float

    Examples
    --------
    >>> df_residual(lm("dist ~ speed", data("cars")))
    48
    """
    return _value(object, "df_residual")


@public
def nobs(object: Components) -> int:
    """The number of rows that the fit used.

    Parameters
    ----------
    object : model

    Returns
    -------
    int

    Examples
    --------
    >>> nobs(lm("Ozone ~ Wind", data("airquality")))
    116
    """
    return _value(object, "nobs")


@public
def vcov(object: Components, *args: object, **kwargs: object) -> pd.DataFrame:
    """The covariance matrix of the coefficients.

    Parameters
    ----------
    object : model
    *args, **kwargs
        Those of the model's `vcov` method.

    Returns
    -------
    DataFrame
        A row and a column for each coefficient.

    Examples
    --------
    >>> vcov(lm("dist ~ speed", data("cars"))).loc["speed"].round(3).tolist()
    [-2.659, 0.173]
    """
    return _member(object, "vcov")(*args, **kwargs)


@public
def confint(object: Components, *args: object, **kwargs: object) -> pd.DataFrame | np.ndarray:
    """Confidence intervals for the coefficients.

    Parameters
    ----------
    object : model
    *args, **kwargs
        `parm`, the coefficients wanted, and `level`.

    Returns
    -------
    DataFrame or ndarray
        The lower and upper limit of each coefficient.

    Examples
    --------
    >>> confint(lm("dist ~ speed", data("cars")), level=0.9).loc["speed"].round(3).to_dict()
    {'5 %': 3.236, '95 %': 4.629}
    """
    return _member(object, "confint")(*args, **kwargs)


def logLik(object: Components | LogLik, *args: object, **kwargs: object) -> LogLik:
    """The log-likelihood, as a float with the attributes `df` and `nobs`.

    Parameters
    ----------
    object : model

    Returns
    -------
    float

    Examples
    --------
    >>> logLik(lm("dist ~ speed", data("cars")))
    'log Lik.' -206.5784 (df=3)
    """
    return object if isinstance(object, LogLik) else _member(object, "logLik")(*args, **kwargs)


def _criteria(
    name: str, models: Sequence[Components | LogLik], labels: list[Expr], penalty: Callable[[LogLik], float]
) -> float | pd.DataFrame:
    likelihoods = [logLik(model) for model in models]
    values = [likelihood.penalised(penalty(likelihood)) for likelihood in likelihoods]
    if len(models) == 1:
        return values[0]
    if len({likelihood.nobs for likelihood in likelihoods}) > 1:
        warn("models are not all fitted to the same number of observations")
    degrees = [float(likelihood.df) for likelihood in likelihoods]
    return pd.DataFrame({"df": degrees, name: values}, [deparse(label) for label in labels])


@overload
def AIC(object: Components | LogLik, *, k: float = 2) -> float: ...
@overload
def AIC(object: Components, other: Components, /, *others: Components, k: float = 2) -> pd.DataFrame: ...
@public
def AIC(object: Components | LogLik, *others: Components, k: float = 2) -> float | pd.DataFrame:
    """Akaike's criterion of one model, or a table of it for several.

    Parameters
    ----------
    object, *others : models
    k : float
        The penalty for each degree of freedom.

    Returns
    -------
    float or DataFrame
        For several models, a row for each with its `df` and the criterion.

    References
    ----------
    Akaike (1974), A new look at the statistical model identification, IEEE Transactions on Automatic Control 19.

    Examples
    --------
    >>> round(AIC(lm("dist ~ speed", data("cars"))), 4)
    419.1569
    """
    labels = argument_expressions(AIC, (object, *others), depth=2) if others else []
    return _criteria("AIC", (object, *others), labels, lambda _: as_number(k, "k"))


@overload
def BIC(object: Components | LogLik) -> float: ...
@overload
def BIC(object: Components, other: Components, /, *others: Components) -> pd.DataFrame: ...
@public
def BIC(object: Components | LogLik, *others: Components) -> float | pd.DataFrame:
    """Schwarz's criterion of one model, or a table of it for several.

    Parameters
    ----------
    object, *others : models

    Returns
    -------
    float or DataFrame
        For several models, a row for each with its `df` and the criterion.

    References
    ----------
    Schwarz (1978), Estimating the dimension of a model, Annals of Statistics 6.

    Examples
    --------
    >>> round(BIC(lm("dist ~ speed", data("cars"))), 4)
    424.8929
    """
    labels = argument_expressions(BIC, (object, *others), depth=2) if others else []
    return _criteria("BIC", (object, *others), labels, lambda likelihood: math.log(likelihood.nobs))


def hatvalues(model: Components, *args: object, **kwargs: object) -> RowVector:
    """The leverage of each row.

    Parameters
    ----------
    model : model

    Returns
    -------
    Series or ndarray
        A value for each row.

    Examples
    --------
    >>> round(float(hatvalues(lm("dist ~ speed", data("cars"))).sum()), 8)
    2.0
    """
    return _member(model, "hatvalues")(*args, **kwargs)


def cooks_distance(model: Components, *args: object, **kwargs: object) -> RowVector:
    """Cook's distance of each row.

    Parameters
    ----------
    model : model

    Returns
    -------
    Series or ndarray
        A value for each row.

    References
    ----------
    Cook (1977), Detection of influential observation in linear regression, Technometrics 19.

    Examples
    --------
    >>> int(cooks_distance(lm("dist ~ speed", data("cars"))).idxmax())
    49
    """
    return _member(model, "cooks_distance")(*args, **kwargs)


def influence(model: Components, *args: object, **kwargs: object) -> NamedList | RowVector:
    """The effects of leaving out each row of an `lm` or `glm`; the leverages of a `gam`.

    Parameters
    ----------
    model : model

    Returns
    -------
    NamedList, Series or ndarray
        For an `lm` or `glm`, a list with `hat`, `coefficients` and `sigma`.

    Examples
    --------
    >>> influence(lm("dist ~ speed", data("cars"))).sigma.head(2).round(2).tolist()
    [15.53, 15.43]
    """
    return _member(model, "influence")(*args, **kwargs)


@public
def model_matrix(object: Components | str, *args: Any, **kwargs: Any) -> RowMatrix:
    """The model matrix of a fitted model, or of a formula on data.

    Parameters
    ----------
    object : model or str
    *args, **kwargs
        With a formula, `data` and `contrasts_arg`; otherwise those of the model's `model_matrix` method.

    Returns
    -------
    DataFrame or ndarray
        A column for each coefficient.

    Examples
    --------
    >>> list(model_matrix("~ Species + log(Sepal.Width)", data("iris")).columns)
    ['(Intercept)', 'Speciesversicolor', 'Speciesvirginica', 'log(Sepal.Width)']
    """
    if isinstance(object, str):
        return _formula_matrix(Scope.of(sys._getframe(2), object), object, *args, **kwargs)
    return _member(object, "model_matrix")(*args, **kwargs)


@functools.partial(guarded, name="model_matrix")
def _formula_matrix(
    scope: Scope, formula: str, /, data: Table | None = None, contrasts_arg: Options | None = None
) -> RowMatrix:
    frame = model_frame(Rules("model_matrix", needs_response=False, keeps_data=False), scope, formula, data)
    return Coding.of(frame.spec, contrasts_arg).labelled(frame)
