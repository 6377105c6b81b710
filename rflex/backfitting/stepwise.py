"""`step_Gam`: a stepwise search, by AIC, through the forms that each variable may take."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, match_choice, positions_of, public, require_model
from rflex.backfitting.model import Backfit, SteppedBackfit
from rflex.columns.source import read_table
from rflex.design.terms import Formula, parse_formula
from rflex.formatting.anova_table import drops
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round
from rflex.hints import Picks, Table
from rflex.language.deparse import deparse
from rflex.language.expression import symbol
from rflex.language.scope import Scope
from rflex.numerics.threads import parallel_map
from rflex.search_path import StepPath
from rflex.selection.path import Visit, path_heading, with_path
from rflex.selection.trials import refitted

ABSENT = "1"
Forms: TypeAlias = str | Sequence[str]
FormsByVariable: TypeAlias = Mapping[str, Forms] | Sequence[Forms]


@public
def step_Gam(
    object: Backfit,
    scope: FormsByVariable,
    scale: float | None = None,
    direction: str = "both",
    trace: bool | int = True,
    keep: Callable[[Backfit, float], object] | None = None,
    steps: int = 1000,
    parallel: bool = False,
) -> SteppedBackfit:
    """Search for the `backfit` model of least AIC, moving one variable at a time to its previous or next form.

    Parameters
    ----------
    object : model from `backfit`
        The start. It must hold one of the forms of each variable, or none where "1" is among them.
    scope : list or dict
        For each variable, its forms in order: "~ 1 + x + s(x, 4)", or a list of them as strings. "1" means absent.
    scale : float, optional
        The dispersion shown above the path.
    direction : {"both", "backward", "forward"}
    trace : bool or 2
        Print each move, or with 2 each trial as well.
    keep : function, optional
        Called as `keep(model, aic)` for each model tried. The results are the component `keep`.
    steps : int
        The most rounds.
    parallel : bool
        Fit the trials of each round on threads, which changes no result.

    Returns
    -------
    The best model. Its component `anova` lists the moves.

    References
    ----------
    Hastie (1992), Generalized additive models, chapter 7 of Statistical Models in S.

    Examples
    --------
    >>> start = backfit("upo3 ~ sbtp + hmdt", data("ozone"))
    >>> best = step_Gam(start, ["~ 1 + sbtp + s(sbtp, 4)"])
    Start:  upo3 ~ sbtp + hmdt; AIC= 1972.721
    Step:1 upo3 ~ hmdt + s(sbtp, 4) ; AIC= 1940.13
    """
    require_model(object, Backfit, "step_Gam", "backfit")
    parallel = as_flag(parallel, "parallel")
    moves = {"both": (-1, 1), "backward": (-1,), "forward": (1,)}
    search = _Search(object, scope, Scope.of(sys._getframe(2)))
    shifts, level = moves[match_choice(direction, moves, "direction")], as_count(trace, "trace")
    scale = object.deviance / object.df_residual if scale is None else as_number(scale, "scale", minimum=0)
    steps, kept = as_count(steps, "steps"), [keep(object, object.aic)] if keep else None
    if level:
        print(f"Start:  {deparse(object.terms.expanded)}; AIC= {_shown(object.aic)} ")
    model, path, forms, changes = object, [_visit(object)], search.start, [("", "<start>")]
    tried = {forms}
    for step in range(1, steps + 1):
        best, best_forms = model, forms
        untried = [neighbour for neighbour in search.neighbours(forms, shifts) if neighbour not in tried]
        tried.update(untried)
        trials = (parallel_map if parallel else map)(search.fit, untried)
        for neighbour, trial in zip(untried, trials):
            if level > 1:
                print(f"Trial:  {search.formula(neighbour, shows_absent=True)} ; AIC= {_shown(trial.aic)} ")
            if keep and kept is not None:
                kept.append(keep(trial, trial.aic))
            if trial.aic < best.aic:
                best, best_forms = trial, neighbour
        if best is model:
            break
        changes += [(old * (old != ABSENT), new * (new != ABSENT)) for old, new in zip(forms, best_forms) if old != new]
        path.append(_visit(best))
        model, forms = best, best_forms
        if level:
            print(f"Step:{step} {search.formula(forms)} ; AIC= {_shown(best.aic)} ")
    heading = path_heading([object, model], f"\nScale: {number_text(scale, 7)}\n")
    return with_path(SteppedBackfit(model.state), _path_table(path, changes), heading, kept)


@public
def gam_scope(
    frame: Table, response: Picks = 1, smoother: str = "s", arg: str | Sequence[str] | None = None, form: bool = True
) -> NamedList:
    """A scope for `step_Gam`, in which each column is absent, linear or, if it is numeric, smooth.

    Parameters
    ----------
    frame : DataFrame
    response : int, str or list
        The columns to leave out, by name or by number from 1.
    smoother : str
    arg : str or list of str, optional
        The smoother's further arguments, such as "df=4". Each gives a form.
    form : bool
        Give formulas, or else lists of terms.

    Returns
    -------
    A list with the forms of each column.

    Examples
    --------
    >>> gam_scope(data("cars"), "dist", arg=["df=2", "df=4"]).speed
    ~1 + speed + s(speed, df = 2) + s(speed, df = 4)
    """
    source, scope = read_table(frame, "frame"), NamedList()
    left_out = positions_of(response, list(source.names), "response")
    endings = [""] if arg is None else [f",{text}" for text in np.ravel(arg)]
    for name in (name for j, name in enumerate(source.names) if j not in left_out):
        label, is_numeric = deparse(symbol(name)), source.column(name, False).type.kind == "numeric"
        forms = [ABSENT, label, *(f"{smoother}({label}{ending})" for ending in endings if is_numeric)]
        scope[name] = Formula(deparse(parse_formula(f"~ {' + '.join(forms)}"))) if as_flag(form, "form") else forms
    return scope


def _visit(model: Backfit) -> Visit:
    return Visit(model.df_residual, model.deviance, model.aic)


def _shown(aic: float) -> str:
    return number_text(r_round(aic, 4), 7)


class _Search:
    """A model is a tuple with one form for each entry of the scope."""

    def __init__(self, model: Backfit, scope: FormsByVariable, caller: Scope) -> None:
        if not np.isfinite(model.aic):
            raise ValueError("step_Gam() needs a finite AIC, which a quasi family does not give")
        entries = [scope] if isinstance(scope, str) else scope.values() if isinstance(scope, Mapping) else scope
        self.model, self.caller, self.entries = model, caller, [_forms(entry) for entry in entries]
        labels = model.terms.labels
        self.start = tuple(_present_form(forms, labels) for forms in self.entries)
        offsets = [model.terms.variables[position].label for position in model.terms.offsets]
        self.fixed = [label for label in labels if label not in self.start] + offsets

    def neighbours(self, forms: tuple[str, ...], shifts: Sequence[int]) -> Iterator[tuple[str, ...]]:
        for j, entry in enumerate(self.entries):
            for place in (entry.index(forms[j]) + shift for shift in shifts):
                if 0 <= place < len(entry):
                    yield (*forms[:j], entry[place], *forms[j + 1 :])

    def formula(self, forms: tuple[str, ...], shows_absent: bool = False) -> str:
        terms = self.fixed + [form for form in forms if shows_absent or form != ABSENT]
        right = " + ".join(terms or [ABSENT]) + " - 1" * (not self.model.terms.intercept)
        gap = " " * (shows_absent and not self.fixed)  # R's trace leaves a place for the fixed terms
        return f"{self.model.terms.variables[0].label} ~ {gap}{right}"

    def fit(self, forms: tuple[str, ...]) -> Backfit:
        return refitted(self.model, self.formula(forms), self.caller, trace=False)


def _forms(entry: Forms) -> list[str]:
    if isinstance(entry, str):
        right = parse_formula(entry).args[-1]
        is_sum = right.kind == "chain" and set(right.value) == {"+"}
        forms = right.args if is_sum else [right]
    elif isinstance(entry, Sequence) and all(isinstance(form, str) for form in entry):
        forms = [parse_formula(f"~ {form}").args[0] for form in entry]
    else:
        raise TypeError(f"each entry of scope must be a formula such as '~ 1 + x + s(x, 4)'; got {entry!r}")
    return list(dict.fromkeys(deparse(form, integer_suffix=False) for form in forms))


def _present_form(forms: list[str], labels: Sequence[str]) -> str:
    present = [form for form in forms if form in labels] or [form for form in forms if form == ABSENT]
    if len(present) != 1:
        raise ValueError(f"the starting model must hold exactly one of the forms {', '.join(forms)}")
    return present[0]


def _path_table(path: list[Visit], changes: list[tuple[str, str]]) -> StepPath:
    df, deviance, aic = np.array(path).T
    columns: dict[str, object] = dict(zip(("From", "To"), zip(*changes)))
    columns |= {"Df": -drops(df), "Deviance": -drops(deviance)}
    return StepPath(columns | {"Resid. Df": df, "Resid. Dev": deviance, "AIC": aic})
