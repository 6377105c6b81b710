"""Variance functions. Each makes the logarithm of a row's standard deviation linear in its parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from rflex.additive.mixed.forms import Form, read_form
from rflex.columns.column import Column
from rflex.language.deparse import deparse
from rflex.language.expression import DOT, Expr, call_of
from rflex.numerics.memory import require_memory

FITTED = call_of("fitted", DOT)


class Spread(NamedTuple):
    """log G = `base` + `features` @ free + `shift(free)`. The search leaves the shift out, to be free of units."""

    base: np.ndarray | None
    features: np.ndarray
    start: np.ndarray
    unit: float = 1.0  # a free parameter is R's times this
    level: float = 0.0
    centre: float = 0.0
    labels: tuple[str, ...] = ()

    @classmethod
    def known(cls, logs: np.ndarray, is_relative: bool = True, labels: tuple[str, ...] = ()) -> Spread:
        level = float(logs.mean()) if is_relative else 0.0
        return cls(logs - level, np.empty((len(logs), 0)), np.empty(0), level=level, labels=labels)

    @classmethod
    def constant(cls, n_rows: int) -> Spread:
        return cls(None, np.empty((n_rows, 0)), np.empty(0))

    def logs(self, free: np.ndarray) -> np.ndarray | None:
        return self.features @ free if len(free) else self.base

    def shift(self, free: np.ndarray) -> float:
        return self.level + self.centre * float(free[0]) if self.centre else self.level


@dataclass(frozen=True, kw_only=True)
class Variance:
    """A variance function as it was asked for. This class itself is `varFixed`."""

    form: str

    name: ClassVar[str] = "varFixed"
    title: ClassVar[str] = "fixed weights"
    labels_unconstrained: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.parsed.groups:
            raise NotImplementedError(f"{self.name} with strata after a | is not implemented")
        if not self.parsed.covariates:
            raise ValueError(f"{self.name} needs a covariate, as in '~ x'; got {self.form!r}")

    @property
    def parsed(self) -> Form:
        return read_form(self.form, "form", "*/")

    @property
    def variables(self) -> tuple[Expr, ...]:
        return (self.parsed.left,)

    @property
    def follows_fit(self) -> bool:
        return self.variables == (FITTED,)

    def spread(self, columns: Sequence[Column], first_seen: np.ndarray) -> Spread:
        """`columns` are those of `variables`. `first_seen` lists their rows in the order that names the strata."""
        return Spread.known(self._log_size(columns[0]) / 2)

    def values(self, unconstrained: np.ndarray) -> np.ndarray:
        """One for each of the spread's labels."""
        return unconstrained

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        return values

    def _numbers(self, column: Column) -> np.ndarray:
        if column.is_factor or column.values.ndim > 1:
            raise TypeError(f"the covariate {deparse(self.parsed.left)} of {self.name} must be one column of numbers")
        return column.values

    def _log_size(self, column: Column) -> np.ndarray:
        if not self._numbers(column).all():
            raise ValueError(f"the covariate {deparse(self.parsed.left)} of {self.name} is zero in some rows")
        return np.asarray(np.log(np.abs(column.values)))


@dataclass(frozen=True, kw_only=True)
class Power(Variance):
    value: float
    fixed: bool

    name = "varPower"
    title = "Power of variance covariate"
    label: ClassVar[str] = "power"

    def _feature(self, column: Column) -> np.ndarray:
        return self._log_size(column)

    def spread(self, columns: Sequence[Column], first_seen: np.ndarray) -> Spread:
        feature = self._feature(columns[0])
        if self.fixed:
            return Spread.known(self.value * feature, labels=(self.label,))
        mean, unit = float(feature.mean()), float(feature.std())
        if unit <= 1e-13 * abs(mean):
            raise ValueError(f"the covariate {deparse(self.parsed.left)} of {self.name} does not vary")
        features, start = ((feature - mean) / unit)[:, None], np.array([self.value * unit])
        return Spread(None, features, start, unit, centre=mean / unit, labels=(self.label,))

    def values(self, unconstrained: np.ndarray) -> np.ndarray:
        return np.array([self.value]) if self.fixed else unconstrained


@dataclass(frozen=True, kw_only=True)
class Exponent(Power):
    name = "varExp"
    title = "Exponential of variance covariate"
    label = "expon"

    def _feature(self, column: Column) -> np.ndarray:
        return self._numbers(column)


@dataclass(frozen=True, kw_only=True)
class Strata(Variance):
    name = "varIdent"
    title = "Different standard deviations per stratum"
    labels_unconstrained = False

    def __post_init__(self) -> None:
        if not self.parsed.groups:
            raise ValueError(f"varIdent needs strata, as in form='~ 1 | sex'; got {self.form!r}")

    @property
    def variables(self) -> tuple[Expr, ...]:
        return self.parsed.groups

    def spread(self, columns: Sequence[Column], first_seen: np.ndarray) -> Spread:
        factors = [column.as_factor() for column in columns]
        sizes = [len(factor.levels) for factor in factors]
        cells = np.ravel_multi_index([factor.values for factor in factors], sizes)
        seen = pd.unique(cells[first_seen])
        require_memory(8 * len(cells) * len(seen), f"varIdent with {len(seen):,} strata")
        parts = [
            [factor.levels[code] for code in codes] for factor, codes in zip(factors, np.unravel_index(seen, sizes))
        ]
        features = np.equal.outer(cells, seen[1:]).astype(float)
        return Spread(None, features, np.zeros(len(seen) - 1), labels=tuple(map("*".join, zip(*parts))))

    def values(self, unconstrained: np.ndarray) -> np.ndarray:
        return np.exp(np.append(0.0, unconstrained))

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.log(values))
