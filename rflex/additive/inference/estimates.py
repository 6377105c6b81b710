"""The long table of values with their limits that the readers of a gam return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.plotting import PlotAccessor

from rflex.columns.column import MISSING_CODE, NUMERIC, Column

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn

LIMITS = ("se", "lower_ci", "upper_ci")


class Stretch(NamedTuple):
    """Consecutive rows of the table. They share their `keys`, and `numbers` are their values and `LIMITS`."""

    keys: dict[str, object]
    covariates: list[Column]
    numbers: Sequence[np.ndarray]


class _Plots(PlotAccessor):
    def __call__(self, *args: object, **kwargs: object) -> Drawn:
        """Draw a panel for each smooth, with a zero line, and mark where the band excludes zero.

        Parameters
        ----------
        ax, pages, **cosmetics
            The axes to draw on, the number of figures, and `xlab`, `ylab`, `main`, `col` and the like.
        x, y, kind
            With any of these, the table is drawn by pandas as any other is.
        """
        table = self._parent
        is_whole = {table.attrs.get("value"), *LIMITS[1:]} <= set(table.columns)
        if args or kwargs.keys() & {"x", "y", "kind"} or not is_whole:
            return super().__call__(*args, **kwargs)
        from rflex.graphics.estimates import plot_estimates

        return plot_estimates(table, **kwargs)  # type: ignore[arg-type]


class Estimates(pd.DataFrame):
    """A DataFrame that `plot` can draw, as it can any choice of its rows.

    Its `attrs` name the column of the `value`, the `keys` that tell panels apart and the `covariates`, with a `title`.
    """

    @property
    def _constructor(self) -> type[Estimates]:
        return Estimates

    @property
    def plot(self) -> _Plots:
        return _Plots(self)

    @property
    def diff(self) -> object:
        """The column of that name, where there is one, and not pandas' method."""
        return self["diff"] if "diff" in self.columns else super().diff

    @classmethod
    def of(cls, stretches: list[Stretch], value: str, title: str, index: pd.Index | None = None) -> Self:
        """A covariate is NaN in the stretches that lack it. One named as another column gains an underscore."""
        counts = [len(stretch.numbers[0]) for stretch in stretches]
        keys = list(stretches[0].keys)
        cells = {key: pd.Index([stretch.keys[key] for stretch in stretches]).repeat(counts).array for key in keys}
        names = dict.fromkeys(column.name for stretch in stretches for column in stretch.covariates)
        covariates: list[str] = []
        for name in names:
            shown = name
            while shown in (*keys, value, *LIMITS, *covariates) or (shown != name and shown in names):
                shown += "_"
            covariates.append(shown)
            cells[shown] = _stacked(stretches, name, counts).to_pandas()
        for position, name in enumerate((value, *LIMITS)):
            cells[name] = np.concatenate([stretch.numbers[position] for stretch in stretches])
        table = cls(cells, index, copy=False)
        table.attrs = {"value": value, "title": title, "keys": keys, "covariates": covariates}
        return table


def _stacked(stretches: list[Stretch], name: str, counts: list[int]) -> Column:
    found = [next((column for column in stretch.covariates if column.name == name), None) for stretch in stretches]
    kind = next(column.type for column in found if column is not None)
    gap = np.int32(MISSING_CODE) if kind.kind == "factor" else np.nan
    parts = [np.full(count, gap) if column is None else column.values for column, count in zip(found, counts)]
    return Column(np.concatenate(parts), NUMERIC if kind.kind == "numeric" else kind)
