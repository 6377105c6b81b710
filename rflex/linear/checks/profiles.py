"""`profile`: the signed root of a `glm`'s deviance along each coefficient."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_level, as_number, match_choice, positions_of, public
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import frame_text, r_text
from rflex.hints import Picks
from rflex.linear import intervals
from rflex.linear.glm_model import Glm
from rflex.linear.state import GlmState
from rflex.model import Components, state_of

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels


class ProfileTable(pd.DataFrame):
    """R holds the coefficients as one matrix, and so prints them in one format."""

    def r_text(self, digits: int | None = None) -> str:
        table = pd.DataFrame(self)
        cells = np.reshape(format_numbers(table.iloc[:, 1:].to_numpy(), digits or 7), (len(table), -1))
        return frame_text(table.assign(**dict(zip(table.columns[1:], cells.T))), digits=digits or 7)


class Profile(Components):
    """A table for each coefficient, under its name: the root `z` or `tau`, and all coefficients as `par.vals`."""

    tables: NamedList
    original_fit: Glm
    test: str

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name == "tables" or name.startswith("_"):
            raise AttributeError(name)
        return ProfileTable(getattr(self.tables, name), copy=True)

    def _curve(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.tables[name][f"par.vals.{name}"].to_numpy(), self.tables[name].iloc[:, 0].to_numpy()

    def r_text(self, digits: int | None = None) -> str:
        attributes: dict[str, object] = {"original.fit": self.original_fit, "summary": self.original_fit.summary()}
        attributes |= {"class": ["profile.glm", "profile"], "test": self.test}
        shown = (f'attr(,"{name}")\n{r_text(value, digits)}' for name, value in attributes.items())
        return "\n".join([r_text({name: self[name] for name in self.tables}, digits), *shown])

    def confint(self, parm: Picks = None, level: float = 0.95) -> pd.DataFrame | pd.Series:
        """Intervals read off the profiles. A limit beyond their reach is NaN."""
        names, tails = list(self.tables), intervals.tail_probabilities(level)
        chosen = [names[j] for j in positions_of(parm, names, "parm")]
        limits = [intervals.limits_from(*self._curve(name), tails) for name in chosen]
        table = pd.DataFrame(limits, chosen, intervals.tail_names(tails))
        return table.iloc[0] if len(table) == 1 else table

    def plot(self, *, ax: Panels = None, **cosmetics: object) -> Drawn:
        """A panel for each coefficient. A straight line means that its standard error describes it well."""
        from rflex.graphics import Style, drawn, panels

        style, axes = Style.of(cosmetics, "plot"), panels(len(self.tables), ax)
        for panel, name in zip(axes, self.tables):
            values, roots = self._curve(name)
            style.lines(panel, *intervals.smoothed(values, roots))
            style.with_defaults(pch=3).points(panel, [self.original_fit.coefficients[name]], [0])
            style.finish(panel, xlab=name, ylab="tau")
        return drawn(axes)


@public
def profile(
    fitted: Glm,
    which: Picks = None,
    alpha: float = 0.01,
    maxsteps: int = 10,
    del_: float | None = None,
    trace: bool = False,
    test: str = "LRT",
) -> Profile:
    """Hold each coefficient at values either side of its estimate, and fit the others again.

    Parameters
    ----------
    fitted : model from `glm` or `glm_nb`
    which : names, or numbers from 1, optional
    alpha : float
        The profiles reach to the limits of a test at this level.
    maxsteps : int
        One more than the most steps on each side.
    del_ : float, optional
        A step, in standard errors. By default a fifth of the reach.
    trace : bool
    test : {"LRT", "Rao"}

    Returns
    -------
    A table for each coefficient, which `plot` and `confint` take.

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, section 8.4.

    Examples
    --------
    >>> confint(profile(glm("am ~ wt", data("mtcars"), family=binomial)), "wt").round(2).tolist()
    [-7.7, -1.83]
    """
    fit, test = state_of(fitted, GlmState, "profile", "glm"), match_choice(test, ("LRT", "Rao"), "test")
    if not fit.dispersion > 0:
        raise ValueError("the fit is perfect, so it has no profile")
    reach = intervals.profile_reach(fit, 1 - as_level(1 - as_number(alpha, "alpha", above=0, maximum=1)))
    step = reach / 5 if del_ is None else as_number(del_, "del_", above=0)
    grid, x = intervals.Grid(reach, step, as_count(maxsteps, "maxsteps", minimum=2) - 1, test == "Rao"), fit.matrix()
    names = ["z" if intervals.has_normal_profile(fit) else "tau", *(f"par.vals.{name}" for name in fit.coding.names)]
    tables = NamedList()
    for j in positions_of(which, fit.coding.names, "which"):
        if j in fit.solution.kept:
            if as_flag(trace, "trace"):
                print(
                    *(f"\nParameter: {fit.coding.names[j]} {way}" for way in ("down", "up")), sep="\n", file=sys.stderr
                )
            points = intervals.profile_points(fit, x, j, grid)
            tables[fit.coding.names[j]] = pd.DataFrame(points, range(1, len(points) + 1), names)
    return Profile(tables, fitted, test)
