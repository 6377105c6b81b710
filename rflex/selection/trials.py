"""What selection asks of a model: its criterion, and a fit of it with another formula."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from rflex.arguments import as_number, public
from rflex.design.terms import terms_of
from rflex.language.expression import Expr
from rflex.language.scope import Scope
from rflex.model import Model
from rflex.state import ModelState

Fit = TypeVar("Fit", bound=Model[ModelState])


@public
def extractAIC(fit: Model[ModelState], scale: float = 0, k: float = 2) -> np.ndarray:
    """A model's degrees of freedom, and the AIC by which `step` compares it.

    Parameters
    ----------
    fit : model from `lm`, `glm`, `glm_nb`, `multinom` or `backfit`
    scale : float
        For an `lm`, a known error variance, which gives Mallows' Cp. Otherwise its AIC is n log(RSS / n) + k edf.
    k : float
        The penalty for each degree of freedom; log n gives BIC.

    Returns
    -------
    An array of the two.

    Examples
    --------
    >>> extractAIC(lm("dist ~ speed", data("cars"))).round(2).tolist()
    [2.0, 275.26]
    """
    return np.array(criterion_of(fit, "extractAIC", *checked_penalty(scale, k)))


def checked_penalty(scale: float, k: float) -> tuple[float, float]:
    return as_number(scale, "scale", minimum=0), as_number(k, "k", minimum=0)


def criterion_of(model: object, function: str, scale: float, k: float) -> tuple[float, float]:
    if not isinstance(model, Model) or not hasattr(model, "extractAIC"):
        kind = f"a model from {model.call.function}" if isinstance(model, Model) else f"a {type(model).__name__}"
        raise TypeError(f"{function}() needs a model with one response and an AIC, such as an lm or a glm; got {kind}")
    return model.extractAIC(scale, k)


def contrasts_for(model: Model[ModelState], formula: Expr | str) -> Mapping[str, object] | None:
    """Those of the call's `contrasts` that name a variable of the formula."""
    given = model.call.as_fitted.get("contrasts")
    names = {variable.name for variable in terms_of(formula).variables} if given else ()
    return given and {name: value for name, value in given.items() if name in names}


def refitted(model: Fit, formula: Expr | str, caller: Scope, **changes: object) -> Fit:
    """The model's call with another formula, which must leave it the same rows."""
    shown = {"formula": formula} if isinstance(formula, Expr) else {}
    if (contrasts := changes.pop("contrasts", None) or contrasts_for(model, formula)) is not None:
        changes["contrasts"], shown["contrasts"] = contrasts, model.call.expressions["contrasts"]
    text = formula if isinstance(formula, str) else terms_of(formula).formula
    trial = model.call.changed({"formula": text, **changes}, shown, caller).run()
    if trial.rows.n_kept != model.rows.n_kept:
        raise ValueError(
            f"number of rows in use has changed: {text} uses {trial.rows.n_kept} rows and the start "
            f"{model.rows.n_kept}, so their AICs cannot be compared; drop the rows with missing values first"
        )
    if model.rows.positions is not None and not trial.rows.selected.equals(model.rows.selected):
        raise ValueError("subset now chooses other rows, so the AICs cannot be compared; draw the rows beforehand")
    return trial
