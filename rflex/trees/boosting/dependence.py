"""Partial dependence, which walks the trees by their weights and needs no data, and Friedman's H."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rflex.arguments import positions_of, public
from rflex.columns.column import categorical_of
from rflex.hints import Data, Picks
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.trees.boosting.predict import new_columns
from rflex.trees.boosting.reading import predictor_matrix
from rflex.trees.boosting.state import GbmState, gbm_state


def chosen_predictors(state: GbmState, i_var: Picks) -> list[int]:
    names = state.predictors.names
    is_quoted = any(name.startswith("`") for name in map(str, np.ravel(np.array(i_var, dtype=object))))
    chosen = positions_of(i_var, names if is_quoted else [name.strip("`") for name in names], "i_var")
    if not chosen or len(set(chosen)) < len(chosen):
        raise ValueError(f"i_var must name one or more predictors, each once; got {i_var}")
    return chosen


def grid_axes(state: GbmState, chosen: Sequence[int], resolution: int) -> list[np.ndarray]:
    """Equal steps over a number's range, or the codes of a factor's levels."""
    levels = [state.predictors.levels[j] for j in chosen]
    size = math.prod(len(own) or resolution for own in levels)
    require_memory(16 * size * (len(chosen) + state.n_classes), f"a grid of {size:,} points (continuous_resolution)")
    return [
        np.arange(len(own), dtype=float) if own else np.linspace(state.deciles[j, 0], state.deciles[j, -1], resolution)
        for j, own in zip(chosen, levels)
    ]


def _points(axes: Sequence[np.ndarray]) -> np.ndarray:
    """All combinations in rows, with the first axis varying fastest."""
    return np.array([part.ravel("F") for part in np.meshgrid(*axes, indexing="ij", copy=False)]).T


def grid_values(state: GbmState, chosen: Sequence[int], axes: Sequence[np.ndarray], n_iterations: int) -> np.ndarray:
    """Classes by the axes. Each tree is evaluated only along the axes that it splits."""
    values = np.full((state.n_classes, *map(len, axes)), state.initial_value)
    patterns = sum(state.trees.uses(j).astype(np.int64) << place for place, j in enumerate(chosen))
    for k, own in enumerate(values):
        numbers = state.tree_numbers(k, n_iterations)
        for pattern in np.unique(np.take(patterns, numbers)):
            varying = [axis if pattern >> place & 1 else axis[:1] for place, axis in enumerate(axes)]
            part = np.zeros(math.prod(map(len, varying)))
            state.trees.add_to(part, numbers[np.take(patterns, numbers) == pattern], _points(varying), chosen)
            own += part.reshape(list(map(len, varying)), order="F")
    return values


def grid_frame(state: GbmState, chosen: Sequence[int], axes: Sequence[np.ndarray], values: np.ndarray) -> pd.DataFrame:
    names, levels = state.predictors.names, state.predictors.levels
    columns = [
        categorical_of(x.astype(np.int32), levels[j], ordered=False) if levels[j] else x
        for j, x in zip(chosen, _points(axes).T)
    ]
    frame = pd.DataFrame(dict(enumerate([*columns, *(own.ravel("F") for own in values)])))
    frame.columns = [*(names[j] for j in chosen), *([f"y.{name}" for name in state.classes] or ["y"])]
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


@public
def interact_gbm(x: Model[GbmState], data: Data, i_var: Picks = 1, n_trees: int | None = None) -> float | pd.Series:
    """Friedman's H: the share, from 0 to 1, of some predictors' joint effect that is their interaction.

    Parameters
    ----------
    x : Gbm
    data : table
        The rows over which the effects are compared.
    i_var : list
        Two or more predictors, by name or by number from 1, and no more than `interaction_depth`.
    n_trees : int, optional
        By default all.

    Returns
    -------
    float or Series
        One for each class under multinomial. It is NaN where the ratio exceeds 1, as it can for weak effects.

    References
    ----------
    Friedman and Popescu (2008), Predictive learning via rule ensembles, Annals of Applied Statistics 2, section 8.

    Examples
    --------
    >>> d = data("ozone")
    >>> set_seed(1)
    >>> fit = gbm("upo3 ~ sbtp + hmdt", d, distribution="gaussian", interaction_depth=3)
    >>> 0 < interact_gbm(fit, d, ["sbtp", "hmdt"]) < 1
    True
    """
    state = gbm_state(x, "interact_gbm")
    chosen, count = chosen_predictors(state, i_var), state.iterations(n_trees)
    if not 2 <= len(chosen) <= state.settings.n_splits:
        raise ValueError(
            f"i_var must name two predictors or more, and at most the interaction_depth of {state.settings.n_splits}; "
            f"got {len(chosen)}"
        )
    rows = predictor_matrix(new_columns(state, data, chosen)[0])
    if not len(rows):
        raise ValueError("data has no rows")
    uses = np.array([state.trees.uses(j) for j in chosen])

    def effect(k: int, places: list[int], among: np.ndarray) -> np.ndarray:
        numbers, values = state.tree_numbers(k, count), np.zeros(len(rows))
        state.trees.add_to(values, numbers[among[numbers]], rows[:, places], [chosen[place] for place in places])
        return values - values.mean()

    everything = list(range(len(chosen)))
    subsets = [list(places) for size in everything for places in itertools.combinations(everything, size + 1)]
    ratios = np.empty(state.n_classes)
    for k in range(state.n_classes):
        # A tree that lacks one of the predictors cancels in the alternating sum.
        interaction = sum((-1) ** len(places) * effect(k, places, np.logical_and.reduce(uses)) for places in subsets)
        with np.errstate(invalid="ignore"):
            ratios[k] = np.sum(np.square(interaction)) / np.sum(effect(k, everything, np.logical_or.reduce(uses)) ** 2)
    strength = np.where(ratios > 1, np.nan, np.sqrt(ratios))
    return pd.Series(strength, state.classes) if state.classes else float(strength[0])
