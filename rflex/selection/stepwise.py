"""`step` and `stepAIC`: a search by AIC that drops or adds one term at a time."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from rflex.arguments import as_count, as_options, match_choice, public, require_defaults
from rflex.formatting.anova_table import drops
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round
from rflex.language.scope import Scope
from rflex.model import Model
from rflex.search_path import TermPath
from rflex.selection.path import Visit, path_heading, with_path
from rflex.selection.scope import Labelled, addable, droppable, labelled_terms, terms_in
from rflex.selection.tables import NONE, Settings, TermTable, changed_formula, term_table
from rflex.selection.trials import Fit, checked_penalty, contrasts_for, criterion_of, refitted
from rflex.state import ModelState

_DIRECTIONS = ("both", "backward", "forward")
Bound: TypeAlias = str | Model[ModelState]
Range: TypeAlias = Bound | Mapping[str, Bound]


@public
def step(
    object: Fit,
    scope: Range | None = None,
    scale: float = 0,
    direction: str | None = None,
    trace: bool | int = 1,
    keep: Callable[[Fit, float], object] | None = None,
    steps: int = 1000,
    k: float = 2,
    *,
    test: str = "none",
) -> Fit:
    """Search for the model of least AIC, by dropping or adding one term at a time.

    Parameters
    ----------
    object : model from `lm`, `glm`, `glm_nb` or `multinom`
        The start.
    scope : str or dict, optional
        The largest model's formula, or {"lower": ..., "upper": ...}. A `.` stands for the start's terms, and a model
        for its formula. By default the start is the largest.
    scale, k : float
        A known dispersion, and the penalty for each degree of freedom; `k=log(n)` searches by BIC.
    direction : {"both", "backward", "forward"}, optional
        By default "both" with a `scope`, and otherwise "backward".
    trace : bool
        Print each model and the table of its neighbours.
    keep : function, optional
        Called as `keep(model, aic)` for each model on the path. The results are the component `keep`.
    steps : int
        The most moves.
    test : str
        A test to show in the tables, as for `drop1`.

    Returns
    -------
    The last model. Its component `anova` lists the moves.

    References
    ----------
    Hastie and Pregibon (1992), Generalized linear models, chapter 6 of Statistical Models in S.

    Examples
    --------
    >>> formula(step(lm("mpg ~ .", data("mtcars")), trace=0))
    mpg ~ wt + qsec + am
    """
    level = as_count(trace, "trace")
    settings = Settings("step", Scope.of(sys._getframe(2)), *checked_penalty(scale, k), test, level, is_mass=False)
    return _search(object, scope, direction, level, keep, steps, settings)


@public
def stepAIC(
    object: Fit,
    scope: Range | None = None,
    scale: float = 0,
    direction: str | None = None,
    trace: bool | int = 1,
    keep: Callable[[Fit, float], object] | None = None,
    steps: int = 1000,
    use_start: bool = False,
    k: float = 2,
    *,
    test: str = "none",
) -> Fit:
    """As `step`, with the tables of `dropterm` and `addterm`, and a heading over the component `anova`.

    Parameters
    ----------
    object, scope, scale, direction, trace, keep, steps, k, test
        As for `step`.
    use_start : bool
        Only False is supported.

    Returns
    -------
    The last model. Its component `anova` lists the moves.

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, section 6.8.

    Examples
    --------
    >>> stepAIC(lm("mpg ~ wt + hp", data("mtcars")), "~ .^2", trace=False).anova["Step"].tolist()
    ['', '+ wt:hp']
    """
    require_defaults("stepAIC", use_start=(use_start, False))
    level, caller = as_count(trace, "trace"), Scope.of(sys._getframe(2))
    settings = Settings("stepAIC", caller, *checked_penalty(scale, k), test, max(level - 1, 0), is_mass=True)
    return _search(object, scope, direction, level, keep, steps, settings)


def _search(
    start: Fit,
    scope: Range | None,
    direction: str | None,
    trace: int,
    keep: Callable[[Fit, float], object] | None,
    steps: int,
    settings: Settings,
) -> Fit:
    def assess(model: Fit, title: str) -> Visit:
        edf, aic = criterion_of(model, settings.function, settings.scale, settings.k)
        if not math.isfinite(aic):
            cause = "not defined for this model" if math.isnan(aic) else f"{aic} for {model.formula}"
            raise ValueError(f"AIC is {cause}, so {settings.function}() cannot proceed")
        if trace:
            print(f"{title}:  AIC={number_text(r_round(aic, 2), 7)}\n{model.formula}\n")
        return Visit(model.nobs() - edf, model["deviance"], aic)

    criterion_of(start, settings.function, settings.scale, settings.k)
    if keep is not None and not callable(keep):
        raise TypeError("keep must be a function of a model and its AIC")
    lower, upper = _bounds(start, scope)
    direction = match_choice(direction or ("backward" if scope is None else "both"), _DIRECTIONS, "direction")
    steps = as_count(steps, "steps")
    call = start.call.changed({"formula": start.formula}, {"formula": start.terms.expanded})
    model = type(start)(replace(start.state, call=call))
    moves, found, name = [""], [assess(model, "Start")], "AIC"
    kept = [keep(model, found[0].aic)] if keep else []
    for _ in range(steps):
        own = labelled_terms(model.terms)
        leaving = droppable(own, lower) if direction != "forward" else {}
        entering = addable(own, upper) if direction != "backward" and upper is not None else {}
        move, name = _best_move(model, leaving, entering, trace, settings, name)
        if move is None:
            break
        formula = changed_formula(model, [move[2:]], move[0] == "+")
        model = refitted(model, formula, settings.caller, contrasts=contrasts_for(start, formula))
        visit = assess(model, "\nStep")
        # The tables of a glm with an estimated dispersion only approximate the AIC. R stops here, with the new model.
        if visit.aic >= found[-1].aic + 1e-7:
            break
        moves.append(move)
        found.append(visit)
        if keep:
            kept.append(keep(model, visit.aic))

    residual_df, deviance, criteria = np.array(found).T
    df = np.abs(drops(residual_df)) if settings.is_mass else 0 - drops(residual_df)
    columns = {"Step": moves, "Df": df, "Deviance": np.where(df == 0, 0, np.abs(drops(deviance)))}
    columns |= {"Resid. Df": residual_df, "Resid. Dev": deviance, name: criteria}
    heading = path_heading([start, model], "\n") if settings.is_mass else []
    return with_path(model, TermPath(columns), heading, kept or None)


def _bounds(model: Model[ModelState], scope: Range | None) -> tuple[Labelled, Labelled | None]:
    if scope is None:
        return {}, labelled_terms(model.terms)
    bounds = as_options(scope, ("lower", "upper"), "scope") if isinstance(scope, Mapping) else {"upper": scope}
    lower, upper = (None if bounds.get(x) is None else terms_in(model.terms, bounds[x]) for x in ("lower", "upper"))
    return lower or {}, upper


def _best_move(
    model: Model[ModelState], leaving: Labelled, entering: Labelled, trace: int, settings: Settings, name: str
) -> tuple[str | None, str]:
    """The move, such as "- x", or None to stay; and the name of the criterion."""
    tables: list[TermTable] = []
    for terms, sign in (leaving, "-"), (entering, "+"):
        if terms:
            table = term_table(model, terms, sign == "+", settings)
            tables.append(table._replace(rows=[NONE, *(f"{sign} {row}" for row in table.rows[1:])]))
            name = "Cp" if "Cp" in table.columns else "AIC"
            if sign == "-" and len(idle := np.flatnonzero(table.columns["Df"][1:] == 0)):
                return tables[0].rows[idle[-1] + 1], name  # an aliased term goes first, unannounced
    if not tables:
        return None, name
    table = tables[0]
    for more in tables[1:]:
        columns = {key: np.append(values, more.columns[key][1:]) for key, values in table.columns.items()}
        table = table._replace(rows=table.rows + more.rows[1:], columns=columns)
    order = np.argsort(table.columns[name], kind="stable")
    order = order[(table.columns["Df"][order] != 0) | (order == 0)]
    if trace:
        print(table.shown(order, []))
    return table.rows[order[0]] if order[0] else None, name
