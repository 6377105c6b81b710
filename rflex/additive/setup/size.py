"""Refuses a model far larger than its data, from the terms as written and before any basis is built."""

from rflex.additive.setup.bases.algebra import require_size
from rflex.additive.setup.bases.kinds import kind_of
from rflex.additive.smooths.spec import SmoothSpec
from rflex.design.frame import ModelFrame

# A model of this many coefficients takes seconds whatever its data, and the time grows with the cube.
_ALWAYS_ALLOWED = 1500
_PER_ROW = 3
# A term with a curve for each group shares its penalties among them, so a row or two in each is enough.
_PER_ROW_IF_GROUPED = 10
# Nested factors leave most cells of their interaction empty.
_CELLS_ALWAYS_ALLOWED = 5000


def refuse_absurd_size(specs: list[SmoothSpec], n_parametric: int, frame: ModelFrame) -> None:
    counted = {"the parametric terms": n_parametric}
    for spec in specs:
        by = None if spec.by is None else frame.columns[spec.by]
        n_copies = 1 if by is None or by.type.kind == "numeric" else len(by.levels)
        kind = kind_of(spec)
        size = kind.size(spec, frame.columns) * n_copies
        if not kind.may_be_eliminated:
            require_size(spec.label, size)
        if kind.is_of_levels:
            if len(spec.covariates) > 1 or n_copies > 1:
                advice = "if one factor is nested in another, use one factor of the combinations that occur"
                _require(spec.label, size, _CELLS_ALWAYS_ALLOWED, _PER_ROW_IF_GROUPED, frame.n_rows, advice)
        elif kind.pools_groups(spec) or (n_copies > 1 and spec.id is not None):
            _require(spec.label, size, _ALWAYS_ALLOWED, _PER_ROW_IF_GROUPED, frame.n_rows, "use a smaller k")
        else:
            counted[spec.label] = counted.get(spec.label, 0) + size
    largest = max(counted, key=counted.__getitem__)
    advice = f"{counted[largest]:,} are in {largest}. Use fewer terms or levels, or a smaller k"
    _require("the model", sum(counted.values()), _ALWAYS_ALLOWED, _PER_ROW, frame.n_rows, advice)


def _require(owner: str, size: int, floor: int, per_row: int, n_rows: int, advice: str) -> None:
    if size > max(floor, per_row * n_rows):
        raise ValueError(
            f"{owner} has about {size:,} coefficients for {n_rows:,} rows, and the limit is {floor:,} or {per_row} for "
            f"each row, whichever is more; {advice}"
        )
