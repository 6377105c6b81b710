"""`drop1`, `add1`, `dropterm` and `addterm`: each term left out of a model, or put into it, on its own."""

import sys

import numpy as np

from rflex.arguments import as_count, as_flag, public, require_defaults
from rflex.formatting.anova_table import AnovaTable
from rflex.language.scope import Scope
from rflex.model import Model
from rflex.selection.scope import TermScope, to_add, to_drop
from rflex.selection.tables import Settings, heading_of, term_table
from rflex.selection.trials import checked_penalty, criterion_of
from rflex.state import ModelState


@public
def drop1(
    object: Model[ModelState],
    scope: TermScope | None = None,
    scale: float = 0,
    *,
    all_cols: bool = True,
    test: str = "none",
    k: float = 2,
    sorted: bool = False,
    trace: bool = False,
) -> AnovaTable:
    """Compare a model with those that lack one of its terms.

    Parameters
    ----------
    object : model from `lm`, `glm`, `glm_nb` or `multinom`
    scope : str or list of str, optional
        A formula, or the labels of terms. By default, each term that no interaction contains.
    scale, k : float
        A known dispersion, and the penalty for each degree of freedom; see `extractAIC`.
    all_cols : bool
        Whether aliased columns may stand in for those of a dropped term.
    test : {"none", "Chisq", "F"}
        For a `glm` also "LRT", which is "Chisq", and "Rao".
    sorted : bool
        Order the rows by AIC.
    trace : bool
        Show the progress of a `multinom`'s fits.

    Returns
    -------
    A table with the row "<none>" for the model itself, and one for each term.

    References
    ----------
    Chambers (1992), Linear models, chapter 4 of Statistical Models in S.

    Examples
    --------
    >>> drop1(lm("mpg ~ wt + hp", data("mtcars")), test="F")["F value"].round(2).tolist()
    [nan, 37.56, 12.38]
    """
    settings = _settings("drop1", scale, k, test, trace, False)._replace(all_cols=as_flag(all_cols, "all_cols"))
    return _table(object, scope, False, settings, sorted)


@public
def add1(
    object: Model[ModelState],
    scope: TermScope,
    scale: float = 0,
    test: str = "none",
    *,
    x: None = None,
    k: float = 2,
    sorted: bool = False,
    trace: bool = False,
) -> AnovaTable:
    """Compare a model with those that have one more term.

    Parameters
    ----------
    object : model from `lm`, `glm`, `glm_nb` or `multinom`
    scope : str or list of str
        A larger formula, such as "~ . + z" or "~ .^2", whose terms are tried once their margins are in the model; or
        the labels of the terms to try.
    scale, test, k, sorted, trace
        As for `drop1`.
    x : None
        A ready model matrix is not supported.

    Returns
    -------
    A table with the row "<none>" for the model itself, and one for each term.

    References
    ----------
    Chambers (1992), Linear models, chapter 4 of Statistical Models in S.

    Examples
    --------
    >>> add1(lm("mpg ~ wt", data("mtcars")), "~ . + hp + qsec")["AIC"].round(2).tolist()
    [73.22, 63.84, 63.91]
    """
    require_defaults("add1", x=(None if x is None else "a matrix", None))
    return _table(object, scope, True, _settings("add1", scale, k, test, trace, False), sorted)


@public
def dropterm(
    object: Model[ModelState],
    scope: TermScope | None = None,
    scale: float = 0,
    test: str = "none",
    k: float = 2,
    sorted: bool = False,
    trace: bool = False,
) -> AnovaTable:
    """As `drop1`, but a `glm_nb` estimates theta again for each term, and a `multinom` has a test.

    Parameters
    ----------
    object, scope, scale, k, sorted
        As for `drop1`.
    test : {"none", "Chisq", "F"}
    trace : bool
        Name each term for which the model is fitted again.

    Returns
    -------
    A table with the row "<none>" for the model itself, and one for each term.

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, fourth edition.

    Examples
    --------
    >>> fit = multinom("gear ~ wt + hp", data("mtcars"), trace=False)
    >>> dropterm(fit, test="Chisq")["LRT"].round(1).tolist()
    [nan, 22.5, 24.5]
    """
    return _table(object, scope, False, _settings("dropterm", scale, k, test, trace, True), sorted)


@public
def addterm(
    object: Model[ModelState],
    scope: TermScope,
    scale: float = 0,
    test: str = "none",
    k: float = 2,
    sorted: bool = False,
    trace: bool = False,
) -> AnovaTable:
    """As `add1`, but a `glm_nb` estimates theta again for each term, and a `multinom` has a test.

    Parameters
    ----------
    object, scope
        As for `add1`.
    scale, test, k, sorted, trace
        As for `dropterm`.

    Returns
    -------
    A table with the row "<none>" for the model itself, and one for each term.

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, fourth edition.

    Examples
    --------
    >>> addterm(lm("mpg ~ wt", data("mtcars")), "~ . + hp + qsec", sorted=True).index.tolist()
    ['hp', 'qsec', '<none>']
    """
    return _table(object, scope, True, _settings("addterm", scale, k, test, trace, True), sorted)


def _settings(function: str, scale: float, k: float, test: str, trace: bool, is_mass: bool) -> Settings:
    caller = Scope.of(sys._getframe(3))
    return Settings(function, caller, *checked_penalty(scale, k), test, as_count(trace, "trace"), is_mass)


def _table(
    model: Model[ModelState], scope: TermScope | None, adds: bool, settings: Settings, sorted: bool
) -> AnovaTable:
    criterion_of(model, settings.function, settings.scale, settings.k)
    terms = to_add(model.terms, () if scope is None else scope) if adds else to_drop(model.terms, scope)
    table = term_table(model, terms, adds, settings)
    order = np.arange(len(table.rows))
    if as_flag(sorted, "sorted"):
        order = np.argsort(table.columns["Deviance"] if table.criterion is None else table.criterion, kind="stable")
    return table.shown(order, heading_of(model, adds, settings.scale))
