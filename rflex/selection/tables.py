"""The table of a model beside its trials with one term less or more."""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import match_choice, warn
from rflex.design.build import Rules, model_frame
from rflex.design.coded import compact_matrix
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.design.terms import terms_of, update_formula
from rflex.formatting.anova_table import AnovaTable, significance_columns
from rflex.formatting.numbers import number_text
from rflex.formatting.printing import frame_text
from rflex.language.expression import Expr
from rflex.language.scope import Scope
from rflex.linear.term_changes import Changes, gaps
from rflex.model import Model
from rflex.selection.scope import Labelled, labelled_terms
from rflex.selection.trials import contrasts_for, criterion_of, refitted
from rflex.state import ModelState

NONE = "<none>"
_MASS_NAMES = {"Pr(>Chi)": "Pr(Chi)", "Pr(>F)": "Pr(F)"}


class Settings(NamedTuple):
    """`is_mass` says that the function is one of those from R's MASS, whose tables differ a little."""

    function: str
    caller: Scope
    scale: float
    k: float
    test: str
    trace: int
    is_mass: bool
    all_cols: bool = True


class PlainTable(AnovaTable):
    """A table that prints as a data frame."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        return frame_text(pd.DataFrame(self), digits=digits or 7)


class TermTable(NamedTuple):
    """The first row is the model itself."""

    rows: list[str]
    columns: dict[str, np.ndarray]
    kind: type[AnovaTable] = AnovaTable

    @property
    def criterion(self) -> np.ndarray | None:
        return self.columns.get("Cp", self.columns.get("AIC"))

    def shown(self, order: np.ndarray, heading: list[str]) -> AnovaTable:
        columns = {name: values[order] for name, values in self.columns.items()}
        return self.kind.of(columns, [self.rows[i] for i in order], heading)


def heading_of(model: Model[ModelState], adds: bool, scale: float) -> list[str]:
    scale_lines = [f"\nscale:  {number_text(scale, 7)} \n"] if scale else []
    return [f"Single term {'additions' if adds else 'deletions'}", "\nModel:", model.formula, *scale_lines]


def changed_formula(model: Model[ModelState], labels: list[str], adds: bool) -> Expr:
    return update_formula(model.terms.expanded, " ".join(["~ .", *(f"{'+' if adds else '-'} {x}" for x in labels)]))


def term_table(model: Model[ModelState], terms: Labelled, adds: bool, settings: Settings) -> TermTable:
    """A model with `compare_columns` tries the terms on its model matrix. Any other is fitted again for each."""
    if getattr(model, "lists_whole_df", False) and not settings.is_mass:
        return _whole_df_table(model, list(terms.values()), adds, settings)
    if not hasattr(model, "compare_columns") or (settings.is_mass and getattr(model, "estimates_family", False)):
        columns = _refitted_columns(model, list(terms.values()), adds, settings)
    else:
        tests = [test for test in model["term_tests"] if not settings.is_mass or test in ("Chisq", "F")]
        changes = _additions(model, terms, settings) if adds else _deletions(model, terms, settings.all_cols)
        columns = model.compare_columns(changes, settings.scale, settings.k, _chosen_test(settings.test, tests))
    if settings.is_mass:
        names = _MASS_NAMES | ({"F value": "F Value"} if "RSS" in columns else {})
        columns = {names.get(name, name): values for name, values in columns.items()}
    return TermTable([NONE, *terms.values()], columns)


def _chosen_test(test: str, tests: list[str]) -> str | None:
    chosen = match_choice(test, ["none", *tests], "test")
    return None if chosen == "none" else chosen


def _columns_by_term(coding: Coding, terms: Labelled) -> dict[frozenset[str], np.ndarray]:
    edges = np.searchsorted(coding.assign, np.arange(len(terms) + 1), side="right").tolist()
    return {term: np.arange(start, stop) for term, start, stop in zip(terms, edges, edges[1:])}


def _deletions(model: Model[ModelState], terms: Labelled, all_cols: bool) -> Changes:
    fit = model["state"]
    columns = _columns_by_term(fit.coding, labelled_terms(model.terms))
    base = np.arange(len(fit.coding.names)) if all_cols else fit.solution.kept
    return Changes(fit.frame, fit.matrix(), base, [columns[term] for term in terms], adds=False)


def _additions(model: Model[ModelState], terms: Labelled, settings: Settings) -> Changes:
    """As in R, the trials use the rows that are complete in all the terms."""
    call, formula = model.call, changed_formula(model, list(terms.values()), adds=True)
    if "data" in call.expressions and "data" not in call.arguments:
        raise ValueError("a saved model does not hold its data; fit it again with update(fit, data=...)")
    given = {name: call.as_fitted.get(name) for name in ("data", "weights", "subset", "offset", "na_action")}
    rules = Rules(call.function, drops_unused_levels=True)
    frame = model_frame(rules, call.scope.before(settings.caller), formula, **given)
    frame.require_complete(call.function)
    if frame.n_rows < model.rows.n_kept:
        warn(f"using the {frame.n_rows}/{model.rows.n_kept} rows from a combined fit")
    coding = Coding.of(frame.spec, contrasts_for(model, formula))
    columns = _columns_by_term(coding, labelled_terms(frame.terms))
    if absent := [label for term, label in terms.items() if term not in columns]:
        raise ValueError(f"{absent[0]} cannot be added as a term")
    own = [np.arange(int(coding.has_intercept)), *(columns[term] for term in labelled_terms(model.terms))]
    base, added = np.sort(np.concatenate(own)), [columns[term] for term in terms]
    if _may_recode(frame, terms):
        codings = [_own_coding(model, frame, labels) for labels in ([], *([label] for label in terms.values()))]
        if [len(each.names) - len(base) for each in codings] != [0, *map(len, added)]:
            return _coded_apart(frame, codings)
    return Changes(frame, compact_matrix(coding, frame), base, added, adds=True)


def _may_recode(frame: ModelFrame, added: Labelled) -> bool:
    """Whether a new term can take columns from another: as its margin, or by standing in for the intercept."""
    if all(column.type.kind == "numeric" for column in frame.predictors):
        return False
    products = [term for term in labelled_terms(frame.terms) if len(term) > 1]
    return not frame.terms.intercept or any(term < other for term in added for other in products)


def _own_coding(model: Model[ModelState], frame: ModelFrame, labels: list[str]) -> Coding:
    """That of the model with only these terms added."""
    formula = changed_formula(model, labels, adds=True)
    return Coding.of(replace(frame.spec, terms=terms_of(formula)), contrasts_for(model, formula))


def _coded_apart(frame: ModelFrame, codings: list[Coding]) -> Changes:
    """The model's columns by the first coding, and then those of each trial that it lacks."""
    matrices = (dict(zip(coding.names, coding.matrix(frame).T)) for coding in codings)
    base = next(matrices)
    parts = [list(base.values())]
    parts += [
        [x.copy() for name, x in trial.items() if not np.array_equal(x, base.get(name, ()))] for trial in matrices
    ]
    places = np.split(np.arange(sum(map(len, parts))), np.cumsum([len(part) for part in parts[:-1]]))
    return Changes(frame, np.array([x for part in parts for x in part]).T, places[0], places[1:], adds=True)


def _criteria(
    model: Model[ModelState], labels: list[str], adds: bool, settings: Settings, is_loud: bool = False
) -> np.ndarray:
    """The degrees of freedom and the AIC of the model, and of its fit with each term changed."""
    found = [criterion_of(model, settings.function, settings.scale, settings.k)]
    for label in labels:
        if is_loud or settings.trace:
            print(f"trying {'+' if adds else '-'} {label}", file=sys.stdout if is_loud else sys.stderr)
        changes = {"trace": bool(settings.trace)} if is_loud else {}
        trial = refitted(model, changed_formula(model, [label], adds), settings.caller, **changes)
        found.append(criterion_of(trial, settings.function, settings.scale, settings.k))
    return np.array(found, dtype=float).T


def _refitted_columns(
    model: Model[ModelState], labels: list[str], adds: bool, settings: Settings
) -> dict[str, np.ndarray]:
    test = _chosen_test(settings.test, ["Chisq"])
    edf, aic = _criteria(model, labels, adds, settings._replace(trace=settings.trace * settings.is_mass))
    df, statistic = gaps(edf, adds), gaps(aic - settings.k * edf, not adds)
    tests = {"LRT": statistic} | significance_columns(test, df, statistic, 1.0) if test else {}
    return {"Df": df, "AIC": aic} | tests


def _whole_df_table(model: Model[ModelState], labels: list[str], adds: bool, settings: Settings) -> TermTable:
    """The table that R has for `multinom`, whose Df is that of each whole model."""
    if settings.test != "none":
        raise ValueError(f"{settings.function}() has no test for this model; dropterm() and addterm() have one")
    edf, aic = _criteria(model, labels, adds, settings, is_loud=True)
    return TermTable([NONE, *("+" * adds + label for label in labels)], {"Df": edf, "AIC": aic}, PlainTable)
