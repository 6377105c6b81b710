"""`simulate`: new responses from a fitted model, on R's random stream."""

import contextlib

import numpy as np
import pandas as pd

from rflex.arguments import as_count, public
from rflex.base.random import seeded_stream
from rflex.columns.column import categorical
from rflex.design.alignment import fitted_column
from rflex.families.exponential import gaussian
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.state import ModelState


@public
def simulate(object: Model[ModelState], nsim: int = 1, seed: int | None = None) -> pd.DataFrame | dict[str, object]:
    """Draw new responses from the fitted distribution of each row.

    Parameters
    ----------
    object : model from `lm`, `glm`, `glm_nb` or `gam`
    nsim : int
        How many for each row.
    seed : int, optional
        Draw as after `set_seed(seed)`, and leave the stream where it was.

    Returns
    -------
    A table with the columns `sim_1`, `sim_2` and so on, in the response's own form: numbers, a factor, or successes and
    failures. It is a dict if the rows have no labels. Rows of zero weight get NaN.

    Examples
    --------
    >>> simulate(glm("carb ~ wt", data("mtcars"), family=poisson), 2, seed=1).iloc[0].tolist()
    [1.0, 2.0]
    """
    parts = ("fitted_values", "deviance", "df_residual")
    if (
        not isinstance(object, Model)
        or not all(hasattr(object, name) for name in parts)
        or np.ndim(object.fitted()) > 1
    ):
        raise TypeError(
            f"simulate() needs a model from lm, glm or gam with one response; got a {type(object).__name__}"
        )
    nsim, family = as_count(nsim, "nsim", minimum=1), getattr(object, "family", None) or gaussian()
    mu, prior = np.asarray(object["fitted_values"]), getattr(object, "prior_weights", object["weights"])
    weights = np.ones(len(mu)) if prior is None else np.asarray(prior)
    require_memory(40 * nsim * len(mu), f"nsim={nsim}")
    used, response = weights > 0, fitted_column(object, object.terms.variables[0].expr)
    if not family.has_fixed_dispersion and object["df_residual"] <= 0:
        raise ValueError("the fit has no residual degrees of freedom, so its spread is not known")
    mean_deviance = object["deviance"] / max(object["df_residual"], 1e-300)
    scale = family.scale_for_draws(np.asarray(object["y"])[used], mu[used], weights[used], mean_deviance)
    drawn, kept = np.array([mu[used], weights[used]]), np.ones(used.sum(), dtype=bool)
    if family.is_location and object.rows.pads and object.rows.kept is not None and used.all():
        # R draws a normal error for each excluded row too.
        drawn, kept = np.ones((2, len(object.rows.kept))), object.rows.kept
        drawn[:, kept] = mu, weights
    draw = family.sampler(np.tile(drawn[0], nsim), np.tile(drawn[1], nsim), scale)
    if draw is None:
        raise ValueError(f"the {family.family} family has no distribution to draw from")
    if family.is_binomial and ((weights % 1).any() or (response.is_factor and weights.max() > 1)):
        raise ValueError("a binomial's weights are its numbers of trials: they must be whole, and for a factor 1")
    draws = np.full((nsim, len(mu)), np.nan)
    with contextlib.nullcontext() if seed is None else seeded_stream(as_count(seed, "seed", minimum=None)):
        draws[:, used] = draw().reshape(nsim, -1)[:, kept]

    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for number, values in enumerate(draws, 1):
        if response.values.ndim > 1 and response.values.shape[1] == 2:
            successes = np.rint(values * weights)
            names = [f"sim_{number}.{name or j}" for j, name in enumerate(response.type.names, 1)]
            columns |= dict(zip(names, (successes, weights - successes)))
        elif response.is_factor and len(response.levels) == 2:
            columns[f"sim_{number}"] = categorical(np.nan_to_num(values, nan=-1).astype(np.int32), response.type)
        else:
            columns[f"sim_{number}"] = values
    padded = {name: object.rows.pad(values) for name, values in columns.items()}
    return pd.DataFrame(padded) if object.rows.has_labels else padded
