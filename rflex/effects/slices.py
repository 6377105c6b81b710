"""What `plotmo` draws: a model's predictions along one or two of its variables, with the others held or averaged."""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_number, positions_of, refuse_unknown, warn
from rflex.columns.column import NUMERIC, Column, level_label
from rflex.design.transforms import FACTOR_MAKERS
from rflex.effect_methods import inputs_of
from rflex.effects.variables import Panel, as_predicted, estimated
from rflex.formatting.labelled_array import column_names
from rflex.hints import Options, RowChoice, Values
from rflex.language.expression import function_name
from rflex.model import Model
from rflex.numerics.threads import row_blocks
from rflex.state import ModelState

_BLOCK_VALUES = 2**21


class Axis(NamedTuple):
    """The values that one variable takes in a panel. A factor's are its codes, and `labels` names them."""

    name: str
    values: np.ndarray
    is_discrete: bool
    labels: tuple[str, ...] = ()


class Slice(NamedTuple):
    """One panel: a curve or a surface. `values` has a dimension for each of `axes`."""

    title: str
    axes: list[Axis]
    values: np.ndarray
    band: np.ndarray | None  # the lower and the upper limits of a curve
    reference: np.ndarray | None  # the user's `func` along a curve

    def centred(self) -> "Slice":
        mean = np.nanmean(self.values)
        return self._replace(values=self.values - mean, band=None if self.band is None else self.band - mean)


def _mesh(axes: Sequence[Axis]) -> dict[str, np.ndarray]:
    grids = np.meshgrid(*(axis.values for axis in axes), indexing="ij")
    return {axis.name: values.ravel() for axis, values in zip(axes, grids)}


class Slicer:
    """Predicts on made-up rows. `classes` names the values 1, 2, ... where the model predicts a class."""

    def __init__(
        self,
        model: Model[ModelState],
        columns: dict[str, Column],
        type: str | None,
        inverse: Callable[[np.ndarray], Values] | None,
    ) -> None:
        self.model, self.columns, self.inverse = model, columns, inverse
        self.type = model.effect_type() if type is None else type
        self.column, self.response_name = 0, ""
        self.classes: Sequence[object] = ()
        # factor(x) knows only the values that the fit saw.
        calls = [v for v in model.spec.predictors if function_name(v.expr) in FACTOR_MAKERS]
        self.made_factors = set(inputs_of(model.spec, calls))
        self.background: dict[str, np.ndarray] = {}

    def hold(self, grid_func: Callable[[np.ndarray], float] | None, grid_levels: Options) -> None:
        """Fix each variable at its median or its most frequent level, unless told otherwise."""
        refuse_unknown(grid_levels, self.columns, "grid_levels")
        value: float
        for name, column in self.columns.items():
            present = column.values[~column.missing()]
            if name in grid_levels and column.type.kind != "numeric":
                value = positions_of(level_label(grid_levels[name]), list(column.levels), f"grid_levels[{name!r}]")[0]
            elif name in grid_levels:
                value = as_number(grid_levels[name], f"grid_levels[{name!r}]")
            elif not len(present):
                value = column.values[0]
            elif column.type.kind != "numeric":
                value = int(np.bincount(present.astype(np.intp)).argmax())
            else:
                value = as_number((grid_func or np.median)(present), "the result of grid_func")
                if name in self.made_factors:
                    value = present[np.abs(present - value).argmin()]
                value = round(value) if column.type.is_integer else value
            self.background[name] = np.array([value], dtype=column.values.dtype)

    def average_over(self, rows: RowChoice) -> None:
        self.background = {name: column.values[rows] for name, column in self.columns.items()}

    def choose_response(self, nresponse: int | str | None, response: Column) -> np.ndarray:
        """Settle which column of the predictions is drawn, and return the observed values on its scale."""
        trial = self._predict({name: values[:1].repeat(2) for name, values in self.background.items()})
        names = column_names(trial) or []
        if isinstance(trial, pd.Series) and isinstance(trial.dtype, pd.CategoricalDtype):
            self.classes = list(trial.dtype.categories)
        elif isinstance(trial, pd.Series) and trial.dtype.kind not in "fiub":  # nnet predicts classes as text
            self.classes = list(response.type.names or response.levels)
        response = as_predicted(self.model, response, names, self.classes)
        if names:
            if nresponse is None and len(names) > 1 + response.is_factor:
                warn(f"the model predicts {len(names)} columns; showing {names[0]!r}, unless nresponse= says another")
            default = 2 if len(names) == 2 and response.is_factor else 1
            self.column = positions_of(default if nresponse is None else nresponse, names, "nresponse")[0]
            self.response_name = names[self.column]
        elif nresponse is not None:
            positions_of(nresponse, [str(trial.name)], "nresponse")
        if len(self.classes):
            return response.numbers()
        observed = estimated(self.model, response, names or [""], self.column)
        return observed if response.is_factor else self._inverted(observed)

    def axis(self, name: str, count: int, n_discrete: int, extend: float) -> Axis:
        column = self.columns[name]
        distinct = np.unique(column.values[~column.missing()])
        if column.type.kind != "numeric":
            return Axis(name, distinct, True, tuple(column.levels[int(code)] for code in distinct))
        if len(distinct) <= max(1, n_discrete) or name in self.made_factors:
            return Axis(name, distinct, True)
        distinct = distinct[np.isfinite(distinct)]
        margin = extend * (distinct[-1] - distinct[0])
        return Axis(name, np.linspace(distinct[0] - margin, distinct[-1] + margin, count), False)

    def grid(self, axes: Sequence[Axis]) -> pd.DataFrame:
        """Every combination of the axes' values, beside the first row of the background."""
        mesh = _mesh(axes)
        held = {name: values[:1].repeat(len(mesh[axes[0].name])) for name, values in self.background.items()}
        return self.frame(held | mesh)

    def frame(self, rows: Mapping[str, np.ndarray]) -> pd.DataFrame:
        kinds = {name: NUMERIC if c.type.kind == "numeric" else c.type for name, c in self.columns.items()}
        return pd.DataFrame(
            {name: Column(values, kinds[name]).to_pandas() for name, values in rows.items()}, copy=False
        )

    def along(self, grids: Sequence[Sequence[Axis]]) -> list[np.ndarray]:
        """The prediction at each point of each grid, averaged over the rows of the background.

        The grids share their calls of `predict`, each of which has a cost for every column.
        """
        shapes = [[len(axis.values) for axis in axes] for axes in grids]
        starts = np.cumsum([0, *map(math.prod, shapes)]).tolist()
        n, means = len(next(iter(self.background.values()))), []
        for block in row_blocks(starts[-1], max(1, _BLOCK_VALUES // (n * len(self.background)))):
            rows = {name: np.tile(values, block.stop - block.start) for name, values in self.background.items()}
            for k in range(bisect.bisect(starts, block.start) - 1, bisect.bisect_left(starts, block.stop)):
                first, last = max(starts[k], block.start), min(starts[k + 1], block.stop)
                for name, values in _mesh(grids[k]).items():
                    points = rows[name].reshape(-1, n)[first - block.start : last - block.start]
                    points[:] = values[first - starts[k] : last - starts[k], None]
            means.append(self._numbers(self._predict(rows)).reshape(-1, n).mean(axis=1))
        return list(map(np.reshape, np.split(np.concatenate(means), starts[1:-1]), shapes))

    def slice(
        self,
        panel: Panel,
        axes: list[Axis],
        values: np.ndarray,
        level: float,
        func: Callable[[pd.DataFrame], Values] | None,
    ) -> Slice:
        (number, names), band, reference = panel, None, None
        if len(axes) == 2:
            return Slice(f"{number} {': '.join(names)}", axes, values, None, None)
        if level:
            limits = self.model.effect_band(self.grid(axes), self.type, level)
            band = np.array([self._inverted(side) for side in limits])
        if func is not None:
            reference = np.asarray(func(self.grid(axes)), dtype=float)
        return Slice(f"{number}  {names[0]}", axes, values, band, reference)

    def _predict(self, rows: Mapping[str, np.ndarray]) -> pd.Series | pd.DataFrame:
        return self.model.predict(self.frame(rows), **{} if self.type is None else {"type": self.type})

    def _numbers(self, predicted: pd.Series | pd.DataFrame) -> np.ndarray:
        if isinstance(predicted, pd.DataFrame):
            predicted = predicted.iloc[:, self.column]
        if len(self.classes):
            return pd.Index(self.classes).get_indexer(predicted) + 1.0
        return self._inverted(np.asarray(predicted, dtype=np.float64))

    def _inverted(self, values: np.ndarray) -> np.ndarray:
        return values if self.inverse is None else np.asarray(self.inverse(values), dtype=np.float64)
