"""What a model keeps of the stepwise search that chose it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import frame_text
from rflex.formatting.rounding import zapsmall
from rflex.model import Model
from rflex.state import NO_ROWS, Absent, ModelState, present

State = TypeVar("State", bound=ModelState, covariant=True)


class StepPath(AnovaTable):
    """The moves of `step_Gam`, which print as a rounded data frame under a heading."""

    _method: Callable[..., AnovaTable | None]

    def __call__(self, *others: object, **options: object) -> AnovaTable | None:
        return self._method(*others, **options)

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        numbers = {name: self._numbers_text(name, digits or 7) for name in self.select_dtypes("number")}
        return "\n".join([*self.heading, frame_text(pd.DataFrame(self).assign(**numbers))])

    def _numbers_text(self, name: str, digits: int) -> list[str]:
        return format_numbers(zapsmall(self[name], digits), 7, na_print="")


class TermPath(StepPath):
    """The moves of `step`, or under a heading those of `stepAIC`."""

    def _numbers_text(self, name: str, digits: int) -> list[str]:
        return format_numbers(self[name], digits, na_print="" if self.heading else "NA")


@dataclass(frozen=True, eq=False)
class StepSearch:
    """How a search reached a model. `keep` holds what the user's function returned for each model."""

    path: StepPath
    keep: list[object] | Absent | None

    def without_rows(self) -> "StepSearch":
        """What `keep` returned goes, since it may hold rows."""
        return StepSearch(self.path, None if self.keep is None else NO_ROWS)


class Searchable(Model[State]):
    """A model whose state has the field `search`.

    After a search, `fit.anova` is R's component of that name, the table of the moves. Call it for R's `anova(fit)`.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state)
        if getattr(state, "search", None):
            table = self.path
            object.__setattr__(table, "_method", self["anova"])
            object.__setattr__(self, "anova", table)

    @property
    def _search(self) -> StepSearch:
        if (search := getattr(self.state, "search", None)) is None:
            raise AttributeError("only a model from a stepwise search has the components path and keep")
        return search

    @property
    def keep(self) -> list[object] | None:
        kept = present(self._search.keep)
        return kept and list(kept)

    @property
    def path(self) -> StepPath:
        table = type(self._search.path)(self._search.path, copy=True)
        table.attrs["heading"] = list(self._search.path.heading)
        return table
