"""bam's task on a Dask frame. A value for each row is a recipe here, and a sum is a pass over the partitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np

from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.share import Share
from rflex.additive.fitting.task import Task
from rflex.additive.setup.spread import SpreadMatrix
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.columns import TermRows, linear_predictor
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.arguments import held_warnings
from rflex.design.frame import ModelFrame
from rflex.families.family import Family, Likelihood, Saturated
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.merging import add

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_BLOCK_ROWS = 2**18
# Starting values that need the response's spread come from at most so many rows.
_TYPICAL_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Recipe:
    """What `make(share, *args)` gives on any share. An argument may be a recipe too."""

    make: Callable[..., object]
    args: Sequence[object] = ()

    def on(self, share: Share, made: dict["Recipe", object]) -> object:
        if self not in made:
            made[self] = self.make(
                share, *(arg.on(share, made) if isinstance(arg, Recipe) else arg for arg in self.args)
            )
        return made[self]


class _LazyShare(Share):
    """Some passes need only the response."""

    def __init__(
        self, frame: ModelFrame, family: Family, origin: float, columns: SpreadMatrix, has_trials: bool
    ) -> None:
        super().__init__(frame, family)
        self.frame, self.columns = frame, columns
        self.shift(origin)
        if has_trials:
            # A binomial takes the weights for the totals unless some total is above 1, which may be in another share.
            self.counted = self.counted._replace(trials=np.nextafter(self.counted.trials, np.inf))

    @cached_property
    def parts(self) -> tuple[ModelFrame, list[TermRows]]:
        return self.columns.terms.on(self.frame)

    @cached_property
    def plain_matrix(self) -> ModelMatrix:  # type: ignore[override]
        return self.columns.plain_on(self.parts)

    @cached_property
    def matrix(self) -> ModelMatrix:  # type: ignore[override]
        return self.columns.turned(self.plain_matrix)

    def times(self, beta: np.ndarray) -> np.ndarray:
        columns = self.columns
        if columns.is_delicate or columns.is_costly or columns.turn is None:
            return super().times(beta)
        return linear_predictor(columns.terms.coding, *self.parts, columns.turn @ beta, 1)


def _on_partition(share_of: Callable[[ModelFrame], Share], recipe: Recipe, frame: ModelFrame) -> object:
    shares = (share_of(block) for _, block in frame.blocks(_BLOCK_ROWS))
    return reduce(add, (recipe.on(share, {}) for share in shares if len(share.values)), None)


class SpreadTask(Task):
    """Its own rows, such as `counted`, are a few that stand for the rest."""

    has_all_rows = False

    def __init__(
        self, call: Call, setup: Setup, family: Family, method: str, scale: float, gamma: float, control: NamedList
    ) -> None:
        self.columns = cast(SpreadMatrix, setup.matrix)
        assert self.columns.spread is not None
        self.spread, response = self.columns.spread, setup.frame.response
        assert response is not None
        self.has_trials = family.is_binomial and response.values.ndim > 1 and response.values.sum(axis=1).max() > 1
        if family.n_theta or (family.mends_its_start and not family.link_function.is_identity):
            count = min(self.spread.n_rows, _TYPICAL_ROWS)
            setup = setup._replace(
                frame=self.spread.take(np.linspace(0, self.spread.n_rows - 1, count).round().astype(int))
            )
        super().__init__(call, setup, family, method, scale, gamma, control)
        self.y, self.weights = (cast(np.ndarray, Recipe(attrgetter(name))) for name in ("y", "weights"))

    def take_rows(self, frame: ModelFrame, family: Family) -> None:
        with held_warnings():  # the partitions give them
            super().take_rows(frame, family)

    def by_row(
        self, make: Callable[Concatenate[Share, Arguments], Result], *args: Arguments.args, **_: Arguments.kwargs
    ) -> Result:
        return cast(Result, Recipe(make, [arg.recipe if isinstance(arg, SpreadRows) else arg for arg in args]))

    def total(
        self, make: Callable[Concatenate[Share, Arguments], Result], *args: Arguments.args, **_: Arguments.kwargs
    ) -> Result:
        if make is Share.working_sums and isinstance(rows := args[0], SpreadRows) and args[1] in rows.working:
            return cast(Result, rows.working[args[1]])
        columns = cast(SpreadMatrix, vars(self).get("matrix", self.columns)).for_workers()
        share_of = partial(
            _LazyShare, family=self.family, origin=self.origin, columns=columns, has_trials=self.has_trials
        )
        recipe = cast(Recipe, self.by_row(make, *args, **_))
        return cast(Result, self.spread.total(partial(_on_partition, share_of, recipe)))

    def fitted_rows(self, family: Family, make: Callable[..., FittedRows], *args: object) -> FittedRows:
        return cast(FittedRows, SpreadRows(self, family, Recipe(make, args)))

    def saturated_likelihood(self, family: Family, unit: float = 1.0) -> Likelihood:
        return lambda theta, scale: self.total(_saturated, family, unit, theta, scale)

    @cached_property
    def unit(self) -> float:
        # The deviance of all the rows is at least that of a few.
        return 1.0 if self.deviance_about(self.extent.y.mean) >= 1 else super().unit


def _saturated(share: Share, family: Family, unit: float, theta: Sequence[float], scale: float) -> Saturated:
    return family.saturated_likelihood(share.counted._replace(y=share.counted.y / unit))(theta, scale)


@dataclass(eq=False)
class SpreadRows:
    """What bam asks of `FittedRows`, as passes. `working` keeps the sums that came along with a deviance."""

    task: SpreadTask
    family: Family
    recipe: Recipe
    working: dict[object, object] = field(default_factory=dict)
    known_deviance: float | None = None

    def _changed(self, family: Family, change: Callable[[FittedRows], FittedRows]) -> "SpreadRows":
        return SpreadRows(self.task, family, Recipe(lambda _, rows: change(rows), [self.recipe]))

    def _total(self, task: Callable[[FittedRows], Result]) -> Result:
        return self.task.total(lambda _, rows: task(rows), cast(FittedRows, self))

    def with_family(self, family: Family) -> "SpreadRows":
        return self._changed(family, lambda rows: rows.with_family(family))

    def in_units(self, unit: float) -> "SpreadRows":
        return self._changed(self.family, lambda rows: rows.in_units(unit))

    def deviance(self) -> float:
        if self.known_deviance is None:
            self.known_deviance = self._total(FittedRows.deviance)
        return self.known_deviance

    def valid_deviance(self) -> float:
        """A step is nearly always accepted, so the same pass makes the next working model."""
        is_discrete = self.task.setup.terms.groups is not None
        if self.family.n_theta:
            deviance = self._total(FittedRows.valid_deviance)
        else:
            deviance, self.working[is_discrete] = self.task.total(_ahead, cast(FittedRows, self), is_discrete)
        self.known_deviance = deviance if deviance < np.inf else None
        return deviance

    def theta_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._total(FittedRows.theta_slopes)


def _ahead(share: Share, rows: FittedRows, is_discrete: bool) -> tuple[float, object]:
    deviance = rows.valid_deviance()
    return deviance, share.working_sums(rows, is_discrete) if deviance < np.inf else None
