"""`evimp`: the importance of predictors, from the subsets of the pruning pass."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, public
from rflex.mars.state import EarthState
from rflex.model import Model, state_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ("col", "used", "nsubsets", "gcv", "gcv.match", "rss", "rss.match")


class Importance(pd.DataFrame):
    """A table that prints and plots as R's `evimp` does."""

    def r_text(self, digits: int | None = None) -> str:
        from rflex.formatting.strings import pad, widest

        width = widest(self.index) if len(self) else 3
        lines = [" " * width + " nsubsets   gcv    rss"]
        for name, (_, _, count, gcv, _, rss, in_order) in zip(self.index, self.to_numpy().tolist()):
            mark = " " if in_order else ">"
            lines.append(f"{pad(name, width)} {count:8.0f} {gcv:5.1f}{mark} {rss:5.1f}{mark}".rstrip())
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.r_text() if tuple(self.columns) == COLUMNS else super().__repr__()

    def plot(self, **options: Any) -> "Axes":
        """Draw the three criteria against the predictors, and return the axes. It takes `ax` and cosmetics."""
        from rflex.mars.importance_plot import plot_importance

        return plot_importance(self, **options)


def ranked_predictors(state: EarthState) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The labels and the positions of the predictors from the most important, and their nsubsets, gcv and rss."""
    mars, count = state.mars, len(state.mars.selected)
    uses = np.vstack([np.zeros(mars.dirs.shape[1], dtype=bool), mars.dirs != 0])
    in_subset = uses[mars.subsets[1:count, :count]].any(axis=1)
    with np.errstate(invalid="ignore"):
        falls = np.array([-np.arange(count), mars.gcv_per_subset[:count], mars.rss_per_subset[:count]])
        criteria = np.where(in_subset, (falls[:, :-1] - falls[:, 1:])[:, :, None], 0).sum(axis=1)
    order = np.lexsort((-criteria[1], -criteria[0]))
    names, used = state.coding.names, mars.used_predictors()
    return [names[j] + "-unused" * (not used[j]) for j in order.tolist()], order, criteria[:, order]


@public
def evimp(object: Model[EarthState], trim: bool = True, sqrt_: bool = True) -> Importance:
    """Rank the predictors of an earth model by the subsets, up to the selected size, in which they occur.

    Parameters
    ----------
    object : model from `earth`
    trim : bool
        Leave out predictors that are in no subset.
    sqrt_ : bool
        Take square roots of the falls in GCV and RSS before scaling the largest to 100.

    Returns
    -------
    DataFrame
        A row for each predictor, the most important first, with `nsubsets`, `gcv` and `rss`.

    Examples
    --------
    >>> evimp(earth("Volume ~ .", data("trees")))
           nsubsets   gcv    rss
    Girth         3 100.0  100.0
    Height        1  10.7   11.5
    """
    state = state_of(object, EarthState, "evimp", "earth")
    labels, order, (counts, *falls) = ranked_predictors(state)
    columns = [order + 1, state.mars.used_predictors()[order], counts]
    for values in falls:
        with np.errstate(invalid="ignore"):
            shares = values / (np.abs(values).max() or 1)
        scaled = 100 * (np.sign(shares) * np.sqrt(np.abs(shares)) if as_flag(sqrt_, "sqrt_") else shares)
        columns += [scaled, np.append(True, ~(scaled[1:] > scaled[:-1]))]
    shown = np.count_nonzero(counts) if as_flag(trim, "trim") else len(counts)
    return Importance(np.array(columns, dtype=np.float64).T[:shown], labels[:shown], COLUMNS)
