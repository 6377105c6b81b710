"""`cv_glm`: K-fold cross-validation of any model, with its adjustment for bias."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd

from rflex.arguments import as_number, public, warn
from rflex.base.random import borrowed_stream, random_seed
from rflex.base.sampling import sample_positions
from rflex.columns.column import Column
from rflex.columns.vectors import as_frame
from rflex.design.alignment import fitted_column, on_fitted_rows
from rflex.design.terms import terms_of, update_formula
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.hints import RowArgument, Table
from rflex.language.call import Call
from rflex.language.expression import Expr
from rflex.model import Model
from rflex.numerics.threads import parallel_map, row_blocks, thread_count
from rflex.state import ModelState

Outcomes: TypeAlias = np.ndarray | pd.Categorical
Cost: TypeAlias = Callable[[Outcomes, Outcomes], float]

_PER_ROW = ("weights", "etastart", "mustart")
_OFFSET = "(offset)"
_FEWEST_ROWS_FOR_THREADS = 5000  # smaller fits spend their time in Python, where threads only take turns


@public
def cv_glm(
    data: Table, glmfit: Model[ModelState], cost: Cost | None = None, K: int | None = None, *, n_jobs: int | None = None
) -> NamedList:
    """Estimate a model's error on new rows, by fitting it again without each of K random folds.

    Parameters
    ----------
    data : DataFrame
        The table that the model was fitted to. Rows that the fit left out, or gave no weight, take no part.
    glmfit : model
        Any that was fitted with a formula.
    cost : function, optional
        Of arrays of responses and of predictions, giving one number. By default the mean squared error.
    K : int, optional
        The number of folds; by default one for each row. It moves to the nearest that gives folds of like size.
    n_jobs : int, optional
        The most threads. Fits that draw random numbers run in turn, so that a seed gives R's result.

    Returns
    -------
    A list. `delta` holds the estimate, and then the estimate adjusted for the smaller training sets. `call`, `K` and
    `seed`, which is R's `.Random.seed` before the folds were drawn, say how it was made.

    References
    ----------
    Davison and Hinkley (1997), Bootstrap Methods and Their Application, section 6.4.1.

    Examples
    --------
    Leave-one-out errors of four models of the ozone level:

    >>> ozone = data("ozone")
    >>> fits = {
    ...     "lm": lm("log(upo3) ~ .", ozone),
    ...     "gam": gam("log(upo3) ~ s(sbtp) + s(ibht) + s(dgpg) + s(day)", ozone),
    ...     "earth": earth("log(upo3) ~ .", ozone, degree=2),
    ...     "rpart": rpart("log(upo3) ~ .", ozone),
    ... }
    >>> {name: round(float(cv_glm(ozone, fit).delta[0]), 3) for name, fit in fits.items()}
    {'lm': 0.17, 'gam': 0.132, 'earth': 0.118, 'rpart': 0.179}
    """
    given = {name: value for name, value in (("cost", cost), ("K", K)) if value is not None}
    call = Call.capture(cv_glm, sys._getframe(2), {"data": data, "glmfit": glmfit}, given)
    if not isinstance(glmfit, Model) or not hasattr(glmfit, "predict"):
        raise TypeError(f"cv_glm() takes the data first and then a fitted model; got a {type(glmfit).__name__} second")
    if glmfit.spec.is_xy or not glmfit.terms.has_response:
        raise ValueError("cv_glm() needs a model that was fitted with a formula such as 'y ~ x', and data")
    if cost is not None and not callable(cost):
        raise TypeError("cost must be a function of the responses and the predictions; give K by name, as in K=10")
    thread_count(n_jobs)
    refits = _Refits(glmfit, as_frame(data, "data"))
    y, n = refits.y, len(refits.y)
    if cost is None and not (isinstance(y, np.ndarray) and np.shape(refits.whole) == y.shape and refits.is_numeric):
        raise TypeError("the mean squared error needs a number for each response and prediction; give another cost=")
    cost = cost or _mean_squared_error
    count = _fold_count(n, K)
    seed, folds = random_seed(), _draw_folds(n, count)

    estimate, apparent = 0.0, _checked_cost(cost, y, refits.whole)
    shortcut = getattr(glmfit, "fold_predictions", None)
    for fold, predicted in zip(folds, refits.completed(folds, shortcut(folds, n_jobs) if shortcut else None, n_jobs)):
        estimate += len(fold) / n * _checked_cost(cost, y[fold], predicted[fold])
        apparent -= len(fold) / n * _checked_cost(cost, y, predicted)
    return NamedList(call=call, K=count, delta=np.array([estimate, estimate + apparent]), seed=seed)


def _mean_squared_error(y: Outcomes, predicted: Outcomes) -> float:
    errors = (y - predicted).ravel()
    return np.einsum("i,i", errors, errors) / len(errors)


def _checked_cost(cost: Cost, y: Outcomes, predicted: Outcomes) -> float:
    value = cost(y.copy(), predicted.copy())
    if not isinstance(value, float) and np.size(value) != 1:
        raise ValueError(f"cost must give one number for all its rows; got {np.size(value)}")
    return value if isinstance(value, float) else float(np.asarray(value).item())


def _fold_count(n: int, wanted: int | None) -> int:
    asked = n if wanted is None else as_number(wanted, "K", above=1, maximum=n)
    if n < 2:
        raise ValueError("cross-validation needs at least two rows")
    counts = np.rint(n / np.arange(1, n // 2 + 1))
    count = int(counts[np.abs(counts - round(asked)).argmin()])
    if count != asked:
        warn(f"'K' has been set to {count}")
    return count


def _draw_folds(n: int, count: int) -> list[np.ndarray]:
    """R samples the rows' folds from equally many copies of each, so a fold may come out empty."""
    with borrowed_stream() as stream:
        labels = sample_positions(stream, count * -(-n // count), n) % count
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


class _Refits:
    """The rows that a model counted, and its predictions for them when it is fitted to some."""

    def __init__(self, model: Model[ModelState], data: pd.DataFrame) -> None:
        self.call, given = model.call, model.call.as_fitted

        def used(value: Expr | RowArgument, name: str) -> Column:
            return on_fitted_rows(model.call, model.spec, model.rows, value, name, data)

        positions = used(np.arange(len(data)), "data").values.astype(np.intp)
        response = _response(model, data, used(model.terms.variables[0].expr, "the response"))
        weights = None if given.get("weights") is None else used(given["weights"], "weights").values
        y: Outcomes = response.to_pandas() if response.is_factor else response.values
        if isinstance(family := getattr(model, "family", None), Family):
            if family.has_baseline:
                raise ValueError("cv_glm() cannot score a survival model, since it does not predict its response")
            y, weights, *_ = family.prepare(response, weights, has_start=True)
        counted = slice(None) if weights is None else weights > 0
        self.y, self.data = y[counted], data.take(positions[counted])
        arrays = (name for name in _PER_ROW if not isinstance(given.get(name), str | None))
        self.arrays = {name: used(given[name], name).values[counted] for name in arrays}

        if given.get("offset") is not None:
            # predict leaves out a gam's offset=, and has none for an array. One in the formula always counts.
            self.data = self.data.assign(**{_OFFSET: used(given["offset"], "offset").values[counted]})
            formula = terms_of(update_formula(model.terms.expanded, f"~ . + offset(`{_OFFSET}`)")).formula
            self.call = self.call.changed({"formula": formula, "offset": None})
            model = self._fit(np.arange(len(self.data)))
        self.options = {"type": kind} if (kind := model.effect_type()) else {}
        self.whole = self._predict(model, self.data)
        self._require_offset(model)
        self.is_numeric = isinstance(self.whole, np.ndarray) and self.whole.dtype.kind == "f"
        has_classes = isinstance(y, pd.Categorical) or getattr(model, "lev", None) is not None
        if has_classes and self.is_numeric and self.whole.ndim == 1:
            codes, classes = pd.factorize(self.y, sort=True)
            self.y = codes.astype(float) if len(classes) == 2 else self.y

    def _require_offset(self, model: Model[ModelState]) -> None:
        """A model that still predicts where its offset is missing has left that out."""
        names = model.spec.data_columns(model.spec.offsets) if model.spec.offsets else []
        blanks = {name: self.data[name].iloc[:1].shift() for name in names if name in self.data}
        if blanks and not pd.isna(self._predict(model, self.data.iloc[:1].assign(**blanks))).any():
            raise ValueError(
                f"the predictions of {model.call.function} leave out the offset, so cv_glm() cannot compare them with "
                "the response; use the model's own cross-validation"
            )

    def _predict(self, fit: Model[ModelState], data: pd.DataFrame) -> Outcomes:
        found = fit["predict"](data, **self.options)
        is_factor = isinstance(getattr(found, "dtype", None), pd.CategoricalDtype)
        return pd.Categorical(found) if is_factor else np.asarray(found)

    def _fit(self, rows: np.ndarray) -> Model[ModelState]:
        changes = {"data": self.data.take(rows), "subset": None} | {name: x[rows] for name, x in self.arrays.items()}
        return self.call.changed(changes).run()

    def without(self, fold: np.ndarray) -> Outcomes:
        try:
            return self._predict(self._fit(np.delete(np.arange(len(self.data)), fold)), self.data)
        except ValueError as error:
            raise ValueError(
                f"without the fold that holds row {self.data.index.tolist()[fold[0]]!r}: {error}"
            ) from error

    def completed(
        self, folds: list[np.ndarray], known: Iterable[np.ndarray | None] | None, n_jobs: int | None
    ) -> Iterator[Outcomes]:
        """The predictions without each fold, from a whole fit where they are not `known`."""
        if known is not None:
            yield from (self.without(fold) if found is None else found for fold, found in zip(folds, known))
            return
        before = random_seed()
        yield self.without(folds[0])
        is_serial = not np.array_equal(random_seed(), before) or len(self.data) < _FEWEST_ROWS_FOR_THREADS
        for block in row_blocks(len(folds) - 1, 16):
            yield from parallel_map(self.without, folds[1:][block], 1 if is_serial else n_jobs)


def _response(model: Model[ModelState], data: pd.DataFrame, found: Column) -> Column:
    """The fit's response, once it is known to be that which was `found` in the data."""
    has_data = "data" in model.call.arguments or "data" not in model.call.expressions
    own = fitted_column(model, model.terms.variables[0].expr, None if has_data else data)
    values = (found.with_levels(own.levels) if found.is_factor else found).values
    if values.shape != own.values.shape or not np.array_equal(values, own.values):
        raise ValueError("data must be the table that the model was fitted to, in the same order; its response differs")
    return own
