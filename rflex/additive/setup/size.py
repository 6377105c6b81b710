"""Refuses a model far larger than its data, from the terms as written and before any basis is built."""

import math

from rflex.additive.setup.bases.algebra import require_size
from rflex.additive.smooths.spec import SmoothSpec
from rflex.design.frame import ModelFrame

# A model of this many coefficients takes seconds whatever its data, and the time grows with the cube.
_ALWAYS_ALLOWED = 1500
_PER_ROW = 3
# A term with a curve for each group shares its penalties among them, so a row or two in each is enough.
_PER_ROW_IF_GROUPED = 10
# Nested factors leave most cells of their interaction empty.
_CELLS_ALWAYS_ALLOWED = 5000

_ON_DISTINCT_VALUES = ("tp", "ts", "cr", "cs", "cc", "ds", "gp")
_OF_LEVELS = ("re", "mrf")


def refuse_absurd_size(specs: list[SmoothSpec], n_parametric: int, frame: ModelFrame) -> None:
    counted = {"the parametric terms": n_parametric}
    for spec in specs:
        by = None if spec.by is None else frame.columns[spec.by]
        n_copies = 1 if by is None or by.type.kind == "numeric" else len(by.levels)
        size = _basis_size(spec, frame) * n_copies
        require_size(spec.label, size)
        if spec.bs in _OF_LEVELS:
            if len(spec.covariates) > 1 or n_copies > 1:
                advice = "if one factor is nested in another, use one factor of the combinations that occur"
                _require(spec.label, size, _CELLS_ALWAYS_ALLOWED, _PER_ROW_IF_GROUPED, frame.n_rows, advice)
        elif (
            spec.bs == "fs"
            or (n_copies > 1 and spec.id is not None)
            or any(margin.bs in _OF_LEVELS for margin in spec.margins)
        ):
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


def _basis_size(spec: SmoothSpec, frame: ModelFrame) -> int:
    """The columns of one copy of the term, to within the few that its kind of basis adds or takes away."""
    if spec.margins:
        return math.prod(_basis_size(margin, frame) for margin in spec.margins)
    columns = [frame.columns[expr] for expr in spec.covariates]
    counts = [len(column.levels) for column in columns if column.type.kind != "numeric"]
    n_cells, dim = math.prod(counts), len(columns) - len(counts)
    if spec.bs == "mrf" and isinstance(spec.k, int):
        return min(spec.k, n_cells)
    if spec.bs in _OF_LEVELS or not dim:
        return n_cells
    default = (40 if dim == 1 else 15) if spec.bs == "ad" else (10, 30, 110)[min(dim, 3) - 1]
    if spec.bs in ("ps", "cp", "bs"):
        default = max(default, int(spec.order(0, 0)))
    sizes = spec.k if isinstance(spec.k, tuple) else (spec.k,) * (dim if spec.bs == "ad" else 1)
    size = math.prod(k or default for k in sizes)
    has_knots = any(knots is not None for knots in spec.knots)
    if spec.bs in _ON_DISTINCT_VALUES and size > columns[0].values.size and not has_knots:
        return 1  # the basis refuses this itself, and says which k would do
    return size * n_cells if spec.bs in ("fs", "sz") else size
