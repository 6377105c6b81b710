"""scikit-learn's protocol around a fitting function of rflex."""

from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rflex.arguments import public
from rflex.columns.column import categorical_of
from rflex.columns.source import read_table
from rflex.hints import Data, Vector
from rflex.language.deparse import backticked
from rflex.model import Model
from rflex.state import ModelState

Columns: TypeAlias = dict[str, Vector]

_FEWEST_ROWS = 2


def _cause_of_gaps(columns: Columns) -> str:
    if names := [name for name, column in columns.items() if pd.Series(column).isna().any()]:
        return f"there are missing values (NaN) in {', '.join(map(repr, names))}; impute them or drop those rows"
    return "a column or a term is infinite or NaN there"


class Estimator(BaseEstimator):
    """A subclass fits its model in `_fit(formula, data, weights)`. The fitted rflex model is `model_`."""

    _prediction: dict[str, str] = {}
    _names: tuple[str, ...]

    @public
    def fit(self, X: Data, y: Vector | None, weights: Vector | None = None) -> Self:
        """Fit to a frame, whose factors and strings stay factors, or to an array, whose columns are x0, x1, ...

        `weights` are R's case weights. They are not scikit-learn's `sample_weight`, which repeats rows.
        """
        columns = self._columns(X, is_fit=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = y.to_numpy() if isinstance(y, pd.Series) else y  # scikit-learn is slow to recognise a Series
        target = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        if target.dtype == object and pd.isna(target).any():
            raise ValueError("y has missing values; drop those rows first")
        check_consistent_length(next(iter(columns.values())), target)
        response = "y"
        while response in columns:
            response += "."
        formula = f"{response} ~ {self._right_side(columns)}"
        data = columns | {response: self._response(target)}
        weights = None if weights is None else np.asarray(weights)
        try:
            model = self._fit(formula, data, weights)
        except ValueError as error:
            # The fitting function's advice is about its own arguments.
            if str(error).startswith("missing values in object"):
                cause = _cause_of_gaps(columns if weights is None else columns | {"weights": weights})
                raise ValueError(f"{type(self).__name__} cannot fit some of the rows: {cause}") from None
            raise
        if count := model.rows.n_omitted:
            cause = _cause_of_gaps(columns if weights is None else columns | {"weights": weights})
            raise ValueError(f"{type(self).__name__} cannot fit {count} of the rows: {cause}")
        self.model_ = model
        return self

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        raise NotImplementedError

    def _response(self, target: np.ndarray) -> np.ndarray | pd.Categorical:
        return target.astype(np.float64)

    def _right_side(self, columns: Columns) -> str:
        return " + ".join(map(backticked, columns))

    def _columns(self, X: Data, is_fit: bool) -> Columns:
        source = read_table(X) if hasattr(type(X), "columns") else None
        if source and source.has_names and source.names:
            validate_data(self, X, reset=is_fit, skip_check_array=True)
            names, columns = source.names, [source.raw(name) for name in source.names]
        else:
            is_finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
            fewest = _FEWEST_ROWS if is_fit else 1
            cells = validate_data(self, X, reset=is_fit, ensure_all_finite=is_finite, ensure_min_samples=fewest)
            names = tuple(f"x{j}" for j in range(cells.shape[1])) if is_fit else self._names
            columns = list(cells.T)
        if is_fit:
            self._names = names
        return dict(zip(names if set(names) == set(self._names) else self._names, columns))

    def _fitted(self) -> Any:
        """`model_`, whose class and components are those of the subclass's fitting function."""
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        return self.model_

    def _predicted(self, model: Model[ModelState], columns: Columns) -> np.ndarray:
        return model.predict(columns, **self._prediction)

    @public
    def _outputs(self, X: Data) -> np.ndarray:
        model = self._fitted()
        columns = self._columns(X, is_fit=False)
        outputs = np.array(self._predicted(model, columns))
        if not np.isfinite(outputs).all():
            raise ValueError(f"{type(self).__name__} cannot predict some of the rows: {_cause_of_gaps(columns)}")
        return outputs


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Data) -> np.ndarray:
        return self._outputs(X)


class Classifier(ClassifierMixin, Estimator):
    def _response(self, target: np.ndarray) -> pd.Categorical:
        # Sorting a string for each row would take longer than many a fit.
        codes, distinct = pd.factorize(target, use_na_sentinel=False)
        check_classification_targets(codes if isinstance(target[0], str) else target)
        self.classes_, ranks = np.unique(distinct.astype(target.dtype), return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class, and at least two are needed")
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} classes.")
        return categorical_of(ranks[codes], self.classes_.tolist(), ordered=False)

    def predict_proba(self, X: Data) -> np.ndarray:
        outputs = self._outputs(X)
        if outputs.ndim == 1:
            return np.column_stack([1 - outputs, outputs])
        # earth fits each class by itself, so its probabilities need not add up.
        return outputs / outputs.sum(axis=1, keepdims=True)

    def predict(self, X: Data) -> np.ndarray:
        """The likeliest class. A tie goes to the first, where R draws lots."""
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]
