"""What every model's state holds. A state is all that is known of a fit, and knows nothing of how it was fitted."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec
from rflex.language.call import Call

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class Absent:
    """Stands for a part of a state that its file did not hold. `reason` is the error for whatever needs the part."""

    reason: str


NO_ROWS = Absent("this needs the rows of the fit, and the model was saved with rows=False; it predicts for newdata")


def present(part: Part | Absent) -> Part:
    if isinstance(part, Absent):
        raise ValueError(part.reason)
    return part


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelState:
    """A subclass adds arrays, numbers, strings and records of them, and has a line in `storage/tags.py`.

    It keeps all that it holds for each row in fields that may be `Absent`, and `without_rows` sets those to `NO_ROWS`.
    """

    call: Call
    spec: FrameSpec
    rows: Rows

    def without_rows(self) -> Self:
        call = self.call.without_rows(self.rows.n_kept)
        return replace(self, call=call, spec=self.spec.without_rows(), rows=self.rows.counts_only())
