"""Each estimator's parameters are its fitting function's, with its defaults unless the docstring says otherwise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state

import rflex
from rflex.arguments import match_choice
from rflex.base.random import LARGEST_SEED, seeded_stream
from rflex.families.family import Family
from rflex.hints import Numbers, Options, Vector
from rflex.language.deparse import backticked
from rflex.model import Model
from rflex.sklearn.base import Classifier, Columns, Estimator, Regressor
from rflex.state import ModelState
from rflex.trees.forest.settings import SampleSize

Seed: TypeAlias = int | np.random.RandomState | None

_DEFAULT_BASIS_SIZE = 10


def _seed(random_state: Seed) -> int:
    if isinstance(random_state, int | np.integer) and 0 <= random_state <= LARGEST_SEED:
        return int(random_state)
    return int(check_random_state(random_state).randint(LARGEST_SEED))


def _shares(gains: np.ndarray) -> np.ndarray:
    """They sum to 1, unless nothing was split."""
    return gains / (gains.sum() or 1)


@dataclass(eq=False, repr=False, kw_only=True)
class _Gam(Estimator):
    terms: str | None = None
    family: str | Family | Callable[..., Family] = "gaussian"
    method: str = "GCV.Cp"
    gamma: float = 1
    select: bool = False
    n_jobs: int | None = None

    def _right_side(self, columns: Columns) -> str:
        def is_smoothed(column: Vector) -> bool:
            series = pd.Series(column)
            # The first rows nearly always settle it.
            parts = (series[:100], series) if series.dtype.kind in "fiu" else ()
            return any(part.nunique() >= _DEFAULT_BASIS_SIZE for part in parts)

        terms = (f"s({backticked(name)})" if is_smoothed(x) else backticked(name) for name, x in columns.items())
        return self.terms or " + ".join(terms)

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        options = self.get_params(deep=False)
        del options["terms"]
        return rflex.gam(formula, data, weights=weights, **options)


class GamRegressor(Regressor, _Gam):
    """`gam`. `terms` is the formula's right side; by default it smooths each column with ten distinct numbers."""

    _prediction = {"type": "response"}


@dataclass(eq=False, repr=False, kw_only=True)
class GamClassifier(Classifier, _Gam):
    """A binomial `gam` for two classes, with `terms` as in `GamRegressor`."""

    family: str | Family | Callable[..., Family] = "binomial"
    _prediction = {"type": "response"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class _Earth(Estimator):
    degree: int = 1
    nk: int | None = None
    nprune: int | None = None
    penalty: float | None = None
    thresh: float = 0.001
    minspan: int = 0
    endspan: int = 0
    fast_k: int = 20
    pmethod: str = "backward"
    n_jobs: int | None = None

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        glm = {"family": "binomial"} if isinstance(self, Classifier) else None
        return rflex.earth(formula, data, weights=weights, glm=glm, **self.get_params(deep=False))


class EarthRegressor(Regressor, _Earth):
    """`earth`."""


class EarthClassifier(Classifier, _Earth):
    """`earth` with a binomial GLM for each class."""

    _prediction = {"type": "response"}


@dataclass(eq=False, repr=False, kw_only=True)
class _Nnet(Estimator):
    size: int = 5
    skip: bool = False
    decay: float = 0
    rang: float = 0.7
    maxit: int = 100
    MaxNWts: int = 1000
    random_state: Seed = None
    n_jobs: int | None = None

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        options = self.get_params(deep=False) | ({"linout": True} if isinstance(self, Regressor) else {})
        with seeded_stream(_seed(options.pop("random_state"))):
            return rflex.nnet(formula, data, weights=weights, trace=False, **options)


class NnetRegressor(Regressor, _Nnet):
    """`nnet` with a linear output and, by default, five hidden units. `random_state=k` gives R's net for seed k."""


class NnetClassifier(Classifier, _Nnet):
    """`nnet` for classes, by default with five hidden units. `random_state=k` gives R's net for seed k."""


@dataclass(eq=False, repr=False, kw_only=True)
class PprRegressor(Regressor):
    """`ppr`, by default with two terms."""

    nterms: int = 2
    max_terms: int | None = None
    optlevel: int = 2
    sm_method: str = "supsmu"
    bass: float = 0
    span: float = 0
    df: float = 5
    gcvpen: float = 1

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        return rflex.ppr(formula, data, weights=weights, **self.get_params(deep=False))


@dataclass(eq=False, repr=False, kw_only=True)
class _Rpart(Estimator):
    cp: float = 0.01
    minsplit: int | None = None
    minbucket: int | None = None
    maxdepth: int = 30
    maxsurrogate: int = 5
    usesurrogate: int = 2
    parms: Options | Numbers | None = None
    n_jobs: int | None = None

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        return rflex.rpart(formula, data, weights=weights, na_action="na.pass", xval=0, **self.get_params(deep=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits remove. Surrogates earn nothing."""
        model, gains = self._fitted(), np.zeros(self.n_features_in_)
        if len(model.frame) > 1:
            inner = model.frame[model.frame["var"] != "<leaf>"]
            listed = (1 + inner["ncompete"] + inner["nsurrogate"]).to_numpy()
            primary = model.splits["improve"].iloc[listed.cumsum() - listed]
            # A regression's improvement is a share of its node's sum of squares.
            scale = inner["dev"].to_numpy() if model.method == "anova" else 1
            np.add.at(gains, [self._names.index(name) for name in primary.index], primary.to_numpy() * scale)
        return _shares(gains)


class RpartRegressor(Regressor, _Rpart):
    """`rpart`, without cross-validation of its own. Missing values go by surrogates."""


class RpartClassifier(Classifier, _Rpart):
    """`rpart` for classes, without cross-validation of its own. Missing values go by surrogates."""

    _prediction = {"type": "prob"}


@dataclass(eq=False, repr=False, kw_only=True)
class _RandomForest(Estimator):
    ntree: int = 500
    mtry: int | None = None
    nodesize: int | None = None
    maxnodes: int | None = None
    sampsize: SampleSize | None = None
    replace: bool = True
    importance: bool = False
    random_state: Seed = None
    n_jobs: int | None = None

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        options = self.get_params(deep=False) | {"random_state": _seed(self.random_state)}
        return rflex.randomForest(formula, data, weights=weights, **options)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the impurity that the splits of all trees remove."""
        return _shares(self._fitted().importance.to_numpy()[:, -1])

    @property
    def oob_score_(self) -> float:
        """`score` of the out-of-bag predictions, over the rows that have one. It is NaN without any."""
        held = self._fitted().state.oob_rows
        if not (seen := held.times > 0).any():
            return np.nan
        if held.votes is None:
            return float(r2_score(held.truth[seen], held.predicted[seen]))
        return float(np.mean(held.votes[seen].argmax(axis=1) == held.truth[seen]))


class RandomForestRegressor(Regressor, _RandomForest):
    """`randomForest`, with a stream for each tree."""


class RandomForestClassifier(Classifier, _RandomForest):
    """`randomForest` for classes, with a stream for each tree."""

    _prediction = {"type": "prob"}


@dataclass(eq=False, repr=False, kw_only=True)
class _Gbm(Estimator):
    n_trees: int = 100
    interaction_depth: int = 1
    n_minobsinnode: int = 10
    shrinkage: float = 0.1
    bag_fraction: float = 0.5
    var_monotone: Numbers | None = None
    random_state: Seed = None
    n_jobs: int | None = None

    def _boost(
        self, formula: str, data: Columns, weights: np.ndarray | None, distribution: str | Options
    ) -> Model[ModelState]:
        options = self.get_params(deep=False) | {"distribution": distribution, "keep_data": False}
        with seeded_stream(_seed(options.pop("random_state"))):
            return rflex.gbm(formula, data, weights=weights, **options)

    def _predicted(self, model: Model[ModelState], columns: Columns) -> np.ndarray:
        predicted = model.predict(columns, n_trees=self._fitted().n_trees, type="response")
        return predicted[:, :, 0] if predicted.ndim == 3 else predicted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the gains of all splits, which is R's relative influence over 100."""
        model = self._fitted()
        return _shares(rflex.relative_influence(model, model.n_trees).to_numpy())


@dataclass(eq=False, repr=False, kw_only=True)
class GbmRegressor(Regressor, _Gbm):
    """`gbm`, by default gaussian. It predicts on the scale of y. `random_state=k` gives R's model for seed k."""

    distribution: str | Options = "gaussian"

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        name = self.distribution.get("name") if isinstance(self.distribution, Mapping) else self.distribution
        match_choice(name, ("gaussian", "laplace", "tdist", "quantile", "poisson"), "distribution")
        return self._boost(formula, data, weights, self.distribution)


@dataclass(eq=False, repr=False, kw_only=True)
class GbmClassifier(Classifier, _Gbm):
    """`gbm`, by default bernoulli for two classes and otherwise multinomial. `random_state=k` is R's seed k."""

    distribution: str | None = None

    def _response(self, target: np.ndarray) -> np.ndarray:
        return super()._response(target).codes

    def _fit(self, formula: str, data: Columns, weights: np.ndarray | None) -> Model[ModelState]:
        choices = ("bernoulli", "adaboost", "multinomial") if len(self.classes_) == 2 else ("multinomial",)
        chosen = match_choice(self.distribution or choices[0], choices, "distribution")
        return self._boost(formula, data, weights, chosen)
