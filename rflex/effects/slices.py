"""What `plotmo` draws: a model's predictions along one or two of its variables, with the others held or averaged."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_number, positions_of, refuse_unknown, warn
from rflex.columns.column import NUMERIC, Column, level_label
from rflex.columns.source import read_matrix
from rflex.design.alignment import fitted_column, on_fitted_rows
from rflex.design.terms import Variable
from rflex.design.transforms import FACTOR_MAKERS
from rflex.language.expression import function_name, names_in, symbol

Pair = tuple[str, str]

# Where a model has no type "response"; None is the model's own default.
_DEFAULT_TYPES = {"rpart": None, "nnet": None, "multinom": "probs"}
_BLOCK_ROWS = 200_000


class Axis(NamedTuple):
    """The values that one variable takes in a panel. A factor's are its codes, and `labels` names them."""

    name: str
    values: np.ndarray
    is_discrete: bool
    labels: tuple[str, ...] = ()


def model_variables(model: Any, data: Any) -> tuple[dict[str, Column], Column]:
    """The untransformed variables of the predictors, and the response, on the rows of the fit."""
    spec, call, names = model.spec, model.call, model.spec.data_columns()
    response: Any = spec.terms.variables[0].expr if spec.terms.has_response else None
    if spec.is_xy:
        x = call.as_fitted.get("x", call.as_fitted.get("formula")) if data is None else data
        if x is None:
            raise ValueError("a saved model does not hold its predictors; pass them as data=")
        source = read_matrix(x)
        source = source if set(names) <= set(source.names) else source.renamed(names)
        response = call.as_fitted.get("y", call.as_fitted.get("data"))
        if source.index is None:
            source.align(response, "y")
        data = {name: source.raw(name) for name in names}
        data = data if source.index is None else pd.DataFrame(data, source.index)
    elif data is None and "data" in call.expressions and "data" not in call.arguments:
        raise ValueError("a saved model does not hold its data; pass it as data=")
    columns = {}
    for name in names:
        if symbol(name) in spec.types:
            column = fitted_column(model, symbol(name), data)
        else:
            column = on_fitted_rows(call, spec, model.rows, symbol(name), name, data)
        if column.values.ndim > 1:
            raise ValueError(f"plotmo cannot vary the matrix {name!r}; fit with its columns as separate variables")
        columns[name] = column.as_factor() if column.is_factor else column
    if response is None:
        return columns, Column(np.full(len(model.rows.index), np.nan))
    observed = on_fitted_rows(call, spec, model.rows, response, "the response", data)
    return columns, observed.as_factor() if observed.is_factor else observed


def chosen_panels(model: Any, names: Sequence[str], all1: bool, all2: bool) -> tuple[list[str], list[Pair]]:
    """The variables and the pairs that matter in this kind of model, in the order of `names`."""
    singles, pairs = _SELECTORS.get(model.call.function, _from_formula)(model)
    offsets = set(model.spec.data_columns(model.spec.offsets) if model.spec.offsets else ())
    predictors = [name for name in names if name not in offsets - set(model.spec.data_columns(model.spec.predictors))]
    used = {name for pair in pairs for name in pair} | set(singles)
    wanted = {frozenset(pair) for pair in pairs}
    among = [name for name in predictors if name in used]
    return (
        [name for name in predictors if all1 or name in singles],
        [pair for pair in itertools.combinations(among, 2) if all2 or frozenset(pair) in wanted],
    )


def _inputs(model: Any, variables: Iterable[Variable]) -> list[str]:
    known = set(model.spec.data_columns())
    return list(dict.fromkeys(name for variable in variables for name in names_in(variable.expr) if name in known))


def _from_formula(model: Any) -> tuple[list[str], list[Any]]:
    terms = model.spec.terms
    inputs = [_inputs(model, [terms.variables[position] for position in term]) for term in terms.terms]
    return [name for names in inputs for name in names], [names for names in inputs if len(names) == 2]


def _from_terms(model: Any) -> tuple[list[str], list[Any]]:
    """earth: the variables of the selected terms of degree 1, and the pairs within a term of degree 1 or 2."""
    sources, names = model.modvars.to_numpy(dtype=bool), model.modvars.index
    terms = model.dirs.to_numpy(dtype=bool)[model.selected_terms - 1]
    inputs = [(term.sum(), names[sources[:, term].any(axis=1)].tolist()) for term in terms]
    singles = [name for degree, used in inputs if degree == 1 for name in used]
    return singles, [pair for degree, used in inputs if degree <= 2 for pair in itertools.combinations(used, 2)]


def _named_inputs(model: Any, name: str) -> list[str]:
    return _inputs(model, [variable for variable in model.spec.predictors if name in (variable.name, variable.label)])


def _from_splits(model: Any) -> tuple[list[str], list[Any]]:
    """rpart: the variables that split, and each with that of the split above it."""
    inputs = {node: _named_inputs(model, str(name)) for node, name in model.frame["var"].items()}
    pairs = [pair for node, names in inputs.items() for pair in itertools.product(names, inputs.get(node // 2, ()))]
    return [name for names in inputs.values() for name in names], pairs


def _from_importance(model: Any) -> tuple[list[str], list[Any]]:
    """A forest: the ten most important variables, and the pairs among the top four."""
    table = model.importance
    measure = table["MeanDecreaseAccuracy"] if "MeanDecreaseAccuracy" in table else table.iloc[:, 0]
    ranked = [name for label in measure.sort_values(ascending=False).index for name in _named_inputs(model, str(label))]
    return ranked[:10], list(itertools.combinations(ranked[:4], 2))


_SELECTORS = {"earth": _from_terms, "rpart": _from_splits, "randomForest": _from_importance}


class Slicer:
    """Predicts on made-up rows. `classes` names the values 1, 2, ... where the model predicts a class."""

    def __init__(
        self, model: Any, columns: dict[str, Column], type: str | None, inverse: Callable[..., Any] | None
    ) -> None:
        self.model, self.columns, self.inverse = model, columns, inverse
        self.parameters = inspect.signature(model.predict).parameters
        if type is None and "type" in self.parameters:
            type = _DEFAULT_TYPES.get(model.call.function, "response")
        self.options = {} if type is None else {"type": type}
        self.column, self.response_name = 0, ""
        self.classes: Sequence[Any] = ()
        # factor(x) knows only the values that the fit saw.
        calls = [v for v in model.spec.predictors if function_name(v.expr) in FACTOR_MAKERS]
        self.made_factors = set(_inputs(model, calls))
        self.background: dict[str, np.ndarray] = {}

    def hold(self, grid_func: Callable[..., Any] | None, grid_levels: Mapping[str, Any]) -> None:
        """Fix each variable at its median or its most frequent level, unless told otherwise."""
        refuse_unknown(grid_levels, self.columns, "grid_levels")
        value: Any
        for name, column in self.columns.items():
            present = column.values[~column.missing()]
            if name in grid_levels and column.type.kind != "numeric":
                value = positions_of(level_label(grid_levels[name]), list(column.levels), f"grid_levels[{name!r}]")[0]
            elif name in grid_levels:
                value = as_number(grid_levels[name], f"grid_levels[{name!r}]")
            elif not len(present):
                value = column.values[0]
            elif column.type.kind != "numeric":
                value = np.bincount(present.astype(np.intp)).argmax()
            else:
                value = as_number((grid_func or np.median)(present), "the result of grid_func")
                if name in self.made_factors:
                    value = present[np.abs(present - value).argmin()]
                value = round(value) if column.type.is_integer else value
            self.background[name] = np.array([value], dtype=column.values.dtype)

    def average_over(self, rows: Any) -> None:
        self.background = {name: column.values[rows] for name, column in self.columns.items()}

    def choose_response(self, nresponse: Any, response: Column) -> np.ndarray:
        """Settle which column of the predictions is drawn, and return the observed values on its scale."""
        trial = self._predict({name: values[:1].repeat(2) for name, values in self.background.items()})
        observed = response.values
        if isinstance(trial, pd.DataFrame):
            names = [str(name) for name in trial.columns]
            if nresponse is None and len(names) > 1 and not (len(names) == 2 and response.is_factor):
                warn(f"the model predicts {len(names)} columns; showing {names[0]!r}, unless nresponse= says another")
            default = 2 if len(names) == 2 and response.is_factor else 1
            self.column = positions_of(default if nresponse is None else nresponse, names, "nresponse")[0]
            self.response_name = names[self.column]
        elif nresponse is not None:
            positions_of(nresponse, [str(trial.name)], "nresponse")
        if isinstance(trial, pd.Series) and trial.dtype.kind not in "fiub":
            self.classes = list(trial.astype("category").cat.categories if not response.is_factor else response.levels)
            return response.numbers()
        if response.is_factor:
            is_named = self.response_name in response.levels
            return 1.0 * (observed == response.levels.index(self.response_name) if is_named else observed > 0)
        if observed.ndim > 1 and isinstance(trial, pd.DataFrame):
            observed = observed[:, min(self.column, observed.shape[1] - 1)]
        elif observed.ndim > 1:
            is_binomial = getattr(getattr(self.model, "family", None), "is_binomial", False)
            observed = observed[:, 0] / (np.maximum(observed.sum(axis=1), 1) if is_binomial else 1)
        return self._inverted(observed)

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

    def grid(self, axes: Sequence[Axis]) -> dict[str, np.ndarray]:
        """Every combination of the axes' values, beside the first row of the background."""
        mesh = [values.ravel() for values in np.meshgrid(*(axis.values for axis in axes), indexing="ij")]
        held = {name: values[:1].repeat(len(mesh[0])) for name, values in self.background.items()}
        return held | {axis.name: values for axis, values in zip(axes, mesh)}

    def frame(self, rows: Mapping[str, np.ndarray]) -> pd.DataFrame:
        kinds = {name: NUMERIC if c.type.kind == "numeric" else c.type for name, c in self.columns.items()}
        return pd.DataFrame(
            {name: Column(values, kinds[name]).to_pandas() for name, values in rows.items()}, copy=False
        )

    def along(self, axes: Sequence[Axis]) -> np.ndarray:
        """The prediction at each point of the axes' grid, averaged over the rows of the background."""
        grid, n = self.grid(axes), len(next(iter(self.background.values())))
        n_points, step, means = len(grid[axes[0].name]), max(1, _BLOCK_ROWS // n), []
        for start in range(0, n_points, step):
            rows = {name: np.tile(values, min(step, n_points - start)) for name, values in self.background.items()}
            rows |= {axis.name: grid[axis.name][start : start + step].repeat(n) for axis in axes}
            means.append(self._numbers(self._predict(rows)).reshape(-1, n).mean(axis=1))
        return np.concatenate(means).reshape([len(axis.values) for axis in axes])

    def band(self, axis: Axis, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Prediction intervals from earth and lm; confidence intervals from models with standard errors."""
        rows = self.grid([axis])
        if "interval" in self.parameters:
            kind = (
                {"interval": "pint", "type": "earth"} if self.model.call.function == "earth" else {"interval": "pred"}
            )
            table = self._predict(rows, level=level, **kind)
            return self._inverted(table["lwr"].to_numpy()), self._inverted(table["upr"].to_numpy())
        if not (names := {"se_fit", "se"} & set(self.parameters)):
            raise ValueError(f"level needs intervals or standard errors, and {self.model.call.function} has neither")
        result = self._predict(rows, **{max(names): True})
        fit, half = result["fit"].to_numpy(), NormalDist().inv_cdf(0.5 + level / 2) * result["se.fit"].to_numpy()
        return self._inverted(fit - half), self._inverted(fit + half)

    def _predict(self, rows: Mapping[str, np.ndarray], **options: Any) -> Any:
        return self.model.predict(self.frame(rows), **self.options | options)

    def _numbers(self, predicted: Any) -> np.ndarray:
        if isinstance(predicted, pd.DataFrame):
            predicted = predicted.iloc[:, self.column]
        if len(self.classes):
            return predicted.astype("category").cat.codes.to_numpy() + 1.0
        return self._inverted(np.asarray(predicted, dtype=np.float64))

    def _inverted(self, values: np.ndarray) -> np.ndarray:
        return values if self.inverse is None else np.asarray(self.inverse(values), dtype=np.float64)
