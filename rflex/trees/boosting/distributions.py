"""R's distributions: what each takes as a response, how it orders the rows, and its loss in the kernels."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rflex.arguments import as_count, as_number, as_options, match_choice
from rflex.columns.column import Column
from rflex.hints import Options
from rflex.numerics.kernels import load_kernel
from rflex.trees.boosting.sample import Sample

if TYPE_CHECKING:
    from rflex.trees.boosting._loss import Loss

_METRICS = {
    "ndcg": ("DiscountedGain", "Normalized discounted cumulative gain"),
    "conc": ("Concordance", "Fraction of concordant pairs"),
    "mrr": ("ReciprocalRank", "Mean reciprocal rank"),
    "map": ("AveragePrecision", "Mean average precision"),
}


def _pointwise() -> ModuleType:
    return load_kernel("rflex.trees.boosting._pointwise")


def _logistic(f: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-f))


@dataclass(frozen=True)
class Distribution:
    """Its fields are the entries of R's list, after `name`."""

    name: ClassVar[str]
    kernel: ClassVar[str]
    loss_name: ClassVar[str]
    slope: ClassVar[int] = 1  # -1 where R's working response is the gradient itself
    may_stratify: ClassVar[bool] = False
    has_classes: ClassVar[bool] = False
    is_pointwise: ClassVar[bool] = True
    has_sound_improvement: ClassVar[bool] = True

    @property
    def title(self) -> str:
        return self.name

    @property
    def axis_label(self) -> str:
        return self.loss_name

    @property
    def group_columns(self) -> tuple[str, ...] | None:
        """The columns that mark groups of rows, or None if the loss knows no groups."""
        return None

    def as_list(self) -> dict[str, object]:
        given = {field.name.replace("_", "."): getattr(self, field.name) for field in fields(self)}
        return {"name": self.name} | {key: value for key, value in given.items() if value not in (None, ())}

    def read_response(self, response: Column) -> tuple[Column, np.ndarray | None]:
        """The checked response, and the times if it has any."""
        if response.is_factor:
            raise TypeError(
                f"the response {response.name!r} is a factor or text, and {self.name} needs numbers; code two classes "
                f"as 0 and 1, as in I({response.name} == {response.levels[-1]!r}), or use distribution='multinomial'"
            )
        if response.values.size != len(response):
            raise ValueError(f"{self.name} takes one response, and {response.name!r} has several columns")
        return Column(response.values.ravel(), name=response.name), None

    def check(self, sample: Sample) -> None:
        """Refuse rows that this loss cannot fit."""

    def _require(self, is_valid: np.ndarray, y: np.ndarray, wanted: str) -> None:
        if not is_valid.all():
            raise ValueError(f"the response must be {wanted} for {self.title}; got {y[np.argmin(is_valid)]:g}")

    def order(self, sample: Sample) -> np.ndarray | None:
        """The order in which R takes the rows, with the training rows first; None for the order given."""
        return None

    def training_rows(self, sample: Sample) -> np.ndarray:
        """Those that are dealt into folds, in R's order."""
        return np.arange(sample.n_train)

    def draws(self, n_train: int) -> int | None:
        """How many uniforms an iteration takes, if that is known beforehand."""
        return n_train

    def loss(self, sample: Sample, n_classes: int) -> Loss:
        return getattr(_pointwise(), self.kernel)(sample, *(getattr(self, field.name) for field in fields(self)))

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        """Classes, if there are any, are along the first axis."""
        return f


class Gaussian(Distribution):
    name, kernel, loss_name = "gaussian", "Gaussian", "Squared error loss"


class Laplace(Distribution):
    name, kernel, loss_name = "laplace", "Laplace", "Absolute loss"


@dataclass(frozen=True)
class Quantile(Distribution):
    name, kernel, loss_name = "quantile", "Quantile", "Quantile loss"
    alpha: float | None = None

    def __post_init__(self) -> None:
        if self.alpha is None:
            raise ValueError("quantile needs alpha, as in distribution={'name': 'quantile', 'alpha': 0.9}")
        object.__setattr__(self, "alpha", as_number(self.alpha, "alpha", minimum=0, maximum=1))

    def check(self, sample: Sample) -> None:
        if sample.weights is not None and np.ptp(sample.weights):
            raise ValueError("quantile cannot use unequal weights")


@dataclass(frozen=True)
class StudentT(Distribution):
    name, kernel, loss_name = "tdist", "StudentT", "t-distribution deviance"
    df: float = 4

    def __post_init__(self) -> None:
        object.__setattr__(self, "df", as_number(self.df, "df", above=0))


class Poisson(Distribution):
    name, kernel, loss_name = "poisson", "Poisson", "Poisson deviance"

    def check(self, sample: Sample) -> None:
        self._require((sample.y >= 0) & (sample.y == np.floor(sample.y)), sample.y, "whole numbers from 0 up")
        if not _counted(sample).any():
            raise ValueError("poisson needs a positive count among the training rows")

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        return np.exp(f)


def _counted(sample: Sample) -> np.ndarray:
    """The responses of the training rows that have weight."""
    y = sample.y[: sample.n_train]
    return y if sample.weights is None else y[sample.weights[: sample.n_train] > 0]


class TwoClasses(Distribution):
    def check(self, sample: Sample) -> None:
        self._require((sample.y == 0) | (sample.y == 1), sample.y, "0 or 1")
        if (y := _counted(sample)).all() or not y.any():
            raise ValueError(f"{self.name} needs both 0 and 1 among the training rows, and they have one class")


class Bernoulli(TwoClasses):
    name, kernel, loss_name = "bernoulli", "Bernoulli", "Bernoulli deviance"
    may_stratify = True

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        return _logistic(f)


class AdaBoost(TwoClasses):
    name, kernel, loss_name = "adaboost", "AdaBoost", "AdaBoost exponential bound"
    slope = -1

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        return _logistic(2 * f)


class Huberized(TwoClasses):
    name, kernel, loss_name = "huberized", "Huberized", "Hinged loss"
    slope, has_sound_improvement = -1, False


class Cox(Distribution):
    name, loss_name = "coxph", "Cox partial deviance"
    is_pointwise = has_sound_improvement = False

    def read_response(self, response: Column) -> tuple[Column, np.ndarray | None]:
        if response.values.shape[1:] != (2,):
            raise TypeError(f"coxph needs times and events, as in Surv(time, status); got {response.name!r}")
        times, events = response.values.T.copy()
        return Column(events, name=response.name), times

    def check(self, sample: Sample) -> None:
        self._require((sample.y == 0) | (sample.y == 1), sample.y, "a time and a status of 0 or 1")
        if not _counted(sample).any():
            raise ValueError("coxph needs an event among the training rows")

    def order(self, sample: Sample) -> np.ndarray:
        assert sample.times is not None
        return np.lexsort((-sample.times, np.arange(len(sample.y)) >= sample.n_train))

    def loss(self, sample: Sample, n_classes: int) -> Loss:
        if sample.offset is not None:
            # A constant cancels in the partial likelihood, and a large one would overflow the risks.
            sample = replace(sample, offset=sample.offset - np.round(np.median(sample.offset), -2))
        return importlib.import_module("rflex.trees.boosting._cox").Cox(sample)


class Multinomial(Distribution):
    name, loss_name = "multinomial", "Multinomial deviance"
    may_stratify = has_classes = True
    is_pointwise = has_sound_improvement = False

    def read_response(self, response: Column) -> tuple[Column, np.ndarray | None]:
        classes = response.as_factor()
        if len(classes.levels) < 2:
            raise ValueError(f"multinomial needs two classes or more, and {response.name!r} has one")
        return classes, None

    def check(self, sample: Sample) -> None:
        if sample.offset is not None:
            raise ValueError("multinomial cannot use an offset, which would be the same for all classes")

    def order(self, sample: Sample) -> np.ndarray:
        firsts = np.unique(sample.y, return_index=True)[1]
        return np.concatenate([firsts, np.delete(np.arange(len(sample.y)), firsts)])

    def loss(self, sample: Sample, n_classes: int) -> Loss:
        return importlib.import_module("rflex.trees.boosting._multinomial").Multinomial(sample, n_classes)

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        odds = np.exp(f - f.max(axis=0))
        return odds / odds.sum(axis=0)


@dataclass(frozen=True)
class Pairwise(Distribution):
    name = "pairwise"
    is_pointwise = False
    group: tuple[str, ...] = ()
    metric: str = "ndcg"
    max_rank: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", (self.group,) if isinstance(self.group, str) else tuple(self.group))
        object.__setattr__(self, "metric", match_choice(self.metric, _METRICS, "metric"))
        if self.max_rank is not None:
            object.__setattr__(self, "max_rank", as_count(self.max_rank, "max_rank", maximum=2**31))
        if self.max_rank and self.metric not in ("ndcg", "mrr"):
            raise ValueError(f"max_rank applies to the metrics ndcg and mrr, and not to {self.metric}")

    @property
    def title(self) -> str:
        return f"pairwise (metric={self.metric}{f', max.rank={self.max_rank}' if self.max_rank else ''})"

    @property
    def axis_label(self) -> str:
        return _METRICS[self.metric][1]

    @property
    def group_columns(self) -> tuple[str, ...]:
        return self.group

    def check(self, sample: Sample) -> None:
        if self.metric in ("mrr", "map"):
            self._require((sample.y == 0) | (sample.y == 1), sample.y, "0 or 1")
        self._require(sample.y >= 0, sample.y, "0 or more")
        assert sample.groups is not None
        if sample.weights is not None and np.diff(sample.weights)[np.diff(sample.groups) == 0].any():
            raise ValueError("pairwise needs equal weights within each group")

    def order(self, sample: Sample) -> np.ndarray:
        assert sample.groups is not None
        return np.lexsort((-sample.y, sample.groups))

    def training_rows(self, sample: Sample) -> np.ndarray:
        return self.order(sample)[: sample.n_train]

    def draws(self, n_train: int) -> None:
        return None

    def loss(self, sample: Sample, n_classes: int) -> Loss:
        kind = getattr(importlib.import_module("rflex.trees.boosting._ranking"), _METRICS[self.metric][0])
        return kind(sample, self.max_rank or 0)

    def response_scale(self, f: np.ndarray) -> np.ndarray:
        return _logistic(f)


_KINDS = (Gaussian, Laplace, Quantile, StudentT, Bernoulli, AdaBoost, Huberized, Poisson, Cox, Multinomial, Pairwise)
_BY_NAME: dict[str, type[Distribution]] = {kind.name: kind for kind in _KINDS}


def distribution_of(given: str | Options) -> Distribution:
    """From a name, or from R's list."""
    options = dict(given) if isinstance(given, Mapping) else {"name": given}
    kind = _BY_NAME[match_choice(options.pop("name", None), _BY_NAME, "distribution")]
    return kind(**as_options(options, [field.name for field in fields(kind)], f"distribution {kind.name}"))


def guess_distribution(response: Column) -> Distribution:
    if response.values.size > len(response):
        return Cox() if response.type.names == ("time", "status") else Gaussian()
    if len(np.unique(response.values)) == 2:
        return Bernoulli()
    return Multinomial() if response.is_factor else Gaussian()
