"""What every model's state holds. A state is all that is known of a fit, and knows nothing of how it was fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, TypeVar, cast

from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.language.call import Call

if TYPE_CHECKING:
    from rflex.partitions.frame import SpreadFrame

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class Absent:
    """Stands for a part of a state that its file did not hold. `reason` is the error for whatever needs the part."""

    reason: str


NO_ROWS = Absent("this needs the rows of the fit, and the model was saved with rows=False; it predicts for newdata")


@dataclass(frozen=True, eq=False, kw_only=True)
class Elsewhere(Absent):
    """Stands for rows that stay in the partitions of a Dask frame. `on_rows` gives the state with some as its own."""

    reason: str = (
        "this needs all the rows of the fit in one place, and they are in a Dask frame; "
        "fit again to a sample of it, such as data.sample(frac=0.01).compute()"
    )
    frame: "SpreadFrame"
    on_rows: Callable[[ModelFrame], "ModelState"]

    def stored_fields(self) -> dict[str, object]:
        return {"reason": "this needs the rows of the fit, which a saved fit to a Dask frame lacks; give newdata"}

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self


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

    @property
    def elsewhere(self) -> Elsewhere | None:
        per_row = getattr(self, "per_row", None)
        return per_row if isinstance(per_row, Elsewhere) else None

    def on_sample(self, with_extremes: bool = False) -> Self:
        """Where the rows are in a Dask frame, the state with a sample of them, for plots and checks."""
        return cast(Self, rows.on_rows(rows.frame.sample(with_extremes))) if (rows := self.elsewhere) else self

    def without_rows(self) -> Self:
        call = self.call.without_rows(self.rows.n_kept)
        return replace(self, call=call, spec=self.spec.without_rows(), rows=self.rows.counts_only())
