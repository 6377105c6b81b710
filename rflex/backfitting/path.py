"""The table of the moves of `step_Gam`."""

from collections.abc import Callable

import pandas as pd

from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import frame_text
from rflex.formatting.rounding import zapsmall


class StepPath(AnovaTable):
    """The moves of a search, which print as a data frame under a heading."""

    _method: Callable[..., AnovaTable | None]

    def __call__(self, *others: object, **options: object) -> AnovaTable | None:
        return self._method(*others, **options)

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        rounded = {name: format_numbers(zapsmall(self[name], digits or 7), 7, na_print="") for name in self.columns[2:]}
        return "\n".join([*self.heading, frame_text(pd.DataFrame(self).assign(**rounded))])
