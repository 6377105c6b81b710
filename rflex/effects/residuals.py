"""`plotres`: the residuals of any model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_level, invisible, positions_of, require_model
from rflex.columns.column import Column
from rflex.design.alignment import fitted_column
from rflex.effects.variables import as_predicted, estimated, model_variables, on_used_rows, prior_weights
from rflex.formatting.labelled_array import column_names
from rflex.graphics.pages import Drawn
from rflex.hints import Numbers
from rflex.model import Model
from rflex.state import ModelState


class Predicted(NamedTuple):
    """A model's response, and its predictions for the same rows with a column for each of `names`."""

    response: Column
    values: np.ndarray
    names: list[str]
    classes: Sequence[object] = ()  # where classes are predicted, those that the values 1, 2, ... stand for

    @classmethod
    def of(cls, model: Model[ModelState], type: str | None) -> "Predicted":
        if not model.terms.has_response:
            raise ValueError("the model has no response")
        variable, kind = model.terms.variables[0], model.effect_type() if type is None else type
        response = model_variables(model, None)[1] if model.spec.is_xy else fitted_column(model, variable.expr)
        found = model.predict(**{} if kind is None else {"type": kind})
        names, classes = column_names(found) or [], []
        if isinstance(getattr(found, "dtype", None), pd.CategoricalDtype):
            found, classes = pd.Categorical(found).codes + 1, list(found.dtype.categories)
        values = on_used_rows(model, found).reshape(len(response), -1)
        numbered = [variable.name] if values.shape[1] == 1 else [str(j + 1) for j in range(values.shape[1])]
        return cls(as_predicted(model, response, names, classes), values, names or numbered, classes)

    def choose(self, nresponse: int | str | None) -> int:
        """By default the only column, or that of the second of two classes."""
        if nresponse is None and len(self.names) > 1 + self.response.is_factor:
            raise ValueError(f"the model predicts {', '.join(self.names)}; choose one with nresponse=")
        return positions_of(len(self.names) if nresponse is None else nresponse, self.names, "nresponse")[0]


@invisible
def plotres(
    object: Model[ModelState],
    which: Numbers | None = None,
    *,
    type: str | None = None,
    nresponse: int | str | None = None,
    **options: object,
) -> Drawn:
    """Plot any model's residuals, which are its responses less its predictions.

    Parameters
    ----------
    object : model
    which : numbers, optional
        1 earth's model selection, or the residuals against the leverages; 2 the distribution of the absolute residuals;
        3 the residuals; 4 their normal quantiles; 5 to 9 their absolute values, square roots, and so on. By default 1
        to 4, or 2 to 4 for a model without leverages.
    type, nresponse
        The type of `predict`, and which of its columns.
    **options
        `versus` is what residuals are drawn against: 1 fitted values, 2 row numbers, 3 the response, 4 leverages, or a
        predictor's name. `delever` divides them by sqrt(1 - leverage), and `standardize` by their standard deviation
        too. `level` shades a prediction interval. `info` notes RSq and a rank correlation. `id_n` of the largest get
        `labels_id`, and at most `npoints` are drawn, or all for -1. The looks are `smooth_col`, `grid_col`,
        `level_shade`, `center`, `caption`, `do_par`, `ax`, `pt_col`, `smooth_lwd` and the like.

    Returns
    -------
    The axes.

    Examples
    --------
    >>> plotres(lm("dist ~ speed", data("cars")), which=3).get_title()
    'Residuals vs Fitted'
    """
    from rflex.effects.residual_panels import Observed, draw_residuals

    model = require_model(object, Model, "plotres", "a fitting function")
    if getattr(model, "has_residual_panels", False):
        given = {name: value for name, value in (("type", type), ("nresponse", nresponse)) if value is not None}
        return model["plot"]((1, 2, 3, 4) if which is None else which, **given, **options)
    if (predicted := Predicted.of(model, type)).classes:
        raise ValueError("the predictions must be numbers, not classes; ask for probabilities with type=")
    column, n, weights = predicted.choose(nresponse), len(predicted.values), prior_weights(model)

    def leverages() -> np.ndarray:
        if not hasattr(model, "hatvalues") or len(values := on_used_rows(model, model["hatvalues"]())) != n:
            raise ValueError(f"this needs a leverage for each row, which this model from {model.call.function} lacks")
        return values

    def deviations() -> np.ndarray:
        family = getattr(model, "family", None)
        variance = 1.0 if family is None else family.variance(predicted.values[:, column])
        scale = model["sig2" if hasattr(model, "sig2") else "dispersion"]
        return np.sqrt(scale * variance / np.where(weights > 0, weights, np.nan))

    def half_widths(level: float) -> np.ndarray:
        if hasattr(model, "family"):
            raise ValueError("level needs prediction intervals, which only lm and earth have")
        rows = pd.DataFrame({name: part.to_pandas() for name, part in model_variables(model, None)[0].items()})
        return np.diff(model.effect_band(rows, type, as_level(level)), axis=0)[0] / 2

    def predictor(name: str) -> np.ndarray:
        columns = model_variables(model, None)[0]
        return list(columns.values())[positions_of(name, list(columns), "versus")[0]].numbers()

    observed = Observed(
        estimated(model, predicted.response, predicted.names, column), predicted.values[:, column], weights,
        model.rows.index, predicted.names[column], [line.replace(" = ", "=") for line in model.call.lines()],
        leverages, deviations, half_widths, predictor,
    )  # fmt: skip
    default = (1, 2, 3, 4) if hasattr(model, "hatvalues") and model.nobs() == n else (2, 3, 4)
    return draw_residuals(observed, default if which is None else which, **options)  # type: ignore[arg-type]
