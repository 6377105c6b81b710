"""The model matrix: R's coding of factors, and the products of a term's variables."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import match_choice, suggestion
from rflex.columns._columns import has_negative
from rflex.columns.column import INTEGER, NUMERIC, Column, ColumnType
from rflex.columns.labelled import in_label_order
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.terms import Terms, Variable
from rflex.formatting.labelled_array import with_attributes
from rflex.hints import Options
from rflex.language.expression import Expr
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

CONTRASTS = ("contr.treatment", "contr.poly", "contr.sum", "contr.helmert", "contr.SAS")
INTERCEPT = "(Intercept)"
_BLOCK_CELLS = 2**22
_MOST_REMEMBERED_LEVELS = 100


class Part(NamedTuple):
    """One variable within one term. A factor has a `table` with a row for each level, or else plain indicators."""

    expr: Expr
    width: int
    first_level: int = 0
    table: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Coding:
    """How a frame becomes a matrix, at the fit and for new data alike.

    `labels` and `parts` describe the terms that have columns. `assign` gives each column's term, counted from 1 among
    those, and 0 for the intercept. `contrasts` is R's component of that name.
    """

    names: list[str]
    assign: list[int]
    labels: list[str]
    parts: list[tuple[Part, ...]]
    has_intercept: bool
    contrasts: dict[str, str | pd.DataFrame]

    @classmethod
    def of(
        cls,
        spec: FrameSpec,
        contrasts: Options | None = None,
        *,
        intercept: bool | None = None,
        intercept_column: bool = True,
    ) -> "Coding":
        """`intercept` overrides the formula's. Without `intercept_column`, factors are coded as if it were there."""
        given = spec.terms, spec.predictors, tuple(spec.types.items()), intercept, intercept_column
        if contrasts is not None or sum([len(kind.levels) for kind in spec.types.values()]) > _MOST_REMEMBERED_LEVELS:
            return _coding(*given, contrasts)
        known = _remembered_coding(*given)
        # Users can reach the lists.
        return cls(
            [*known.names], [*known.assign], [*known.labels], known.parts, known.has_intercept, {**known.contrasts}
        )

    def matrix(self, frame: ModelFrame, rows: slice = slice(None), out: np.ndarray | None = None) -> np.ndarray:
        """The matrix of some or all rows, in Fortran order, or written into `out`. NA gives NaN."""
        if out is None:
            n_rows = len(range(*rows.indices(frame.n_rows)))
            require_memory(8 * n_rows * len(self.names), f"a model matrix of {n_rows:,} by {len(self.names):,}")
            out = np.empty((n_rows, len(self.names)), order="F")
        if out.size <= _BLOCK_CELLS:
            return self._fill(frame, rows, out)
        # In blocks, so that a wide term needs no second copy and Ctrl-C is noticed.
        first = rows.indices(frame.n_rows)[0]
        for block in row_blocks(len(out), max(1, _BLOCK_CELLS // len(self.names))):
            self._fill(frame, slice(first + block.start, first + block.stop), out[block])
        return out

    def _fill(self, frame: ModelFrame, rows: slice, out: np.ndarray) -> np.ndarray:
        columns = out.T
        start = int(self.has_intercept)
        columns[:start] = 1.0
        for parts in self.parts:
            first = parts[0]
            if len(parts) == 1 and first.width == 1 and (column := frame.columns[first.expr]).type.kind == "numeric":
                columns[start], stop = column.values[rows].T, start + 1  # most terms, so spare them the rest
            else:
                stop = start + math.prod(part.width for part in parts)
                columns[start:stop] = term_columns(frame.columns, parts, rows)
            start = stop
        return out

    def labelled(self, frame: ModelFrame) -> pd.DataFrame:
        """R's `model.matrix`."""
        return with_attributes(frame.rows.label(self.matrix(frame), self.names), {"assign": list(self.assign)})


def _coding(
    terms: Terms,
    predictors: tuple[Variable, ...],
    typed: tuple[tuple[Expr, ColumnType], ...],
    intercept: bool | None,
    intercept_column: bool,
    contrasts: Options | None = None,
) -> Coding:
    types, has_intercept = dict(typed), terms.intercept if intercept is None else intercept
    chosen = _chosen_contrasts(predictors, types, contrasts)
    names = [INTERCEPT] * (has_intercept and intercept_column)
    assign, labels, parts = [0] * len(names), list[str](), list[tuple[Part, ...]]()
    earlier: dict[int, list[tuple[int, ...]]] = {}  # the terms so far that hold each variable
    lacks_constant, has_interactions = not has_intercept, max(map(len, terms.terms), default=0) > 1
    for term, label in zip(terms.terms, terms.labels):
        first = terms.variables[term[0]]
        if len(term) == 1 and types.get(first.expr) in (NUMERIC, INTEGER):  # most terms, so spare them the rest
            own_parts, own_names = [Part(first.expr, 1)], [first.label]
        elif any(terms.variables[position].expr not in types for position in term):
            continue  # a special, such as s()
        else:
            own_parts, own_names = [], [""]
            for position in term:
                variable = terms.variables[position]
                kind = types[variable.expr]
                if kind.kind == "numeric":
                    suffixes = [n or ("" if any(kind.names) else str(j + 1)) for j, n in enumerate(kind.names)]
                    part = Part(variable.expr, len(suffixes) or 1)
                else:
                    rest = set(term) - {position}
                    is_contrasted = not lacks_constant and (not rest or _is_within(rest, earlier))
                    part, suffixes = _code_factor(variable, kind, chosen[variable.name] if is_contrasted else None)
                    lacks_constant = False
                require_memory(100 * len(own_names) * part.width, f"the term {label}")
                own_names = [f"{a}{a and ':'}{variable.label}{end}" for end in suffixes or [""] for a in own_names]
                own_parts.append(part)
        for position in term if has_interactions else ():
            earlier.setdefault(position, []).append(term)
        labels.append(label)
        parts.append(tuple(own_parts))
        names += own_names
        assign += [len(parts)] * len(own_names)
    return Coding(names, assign, labels, parts, has_intercept and intercept_column, chosen)


_remembered_coding = functools.lru_cache(maxsize=32)(_coding)


def _is_within(variables: set[int], terms_with: Mapping[int, list[tuple[int, ...]]]) -> bool:
    """Whether some term holds all the `variables`."""
    fewest = min((terms_with.get(position, []) for position in variables), key=len)
    return any(map(variables.issubset, fewest))


def term_columns(variables: Mapping[Expr, Column], parts: tuple[Part, ...], rows: slice = slice(None)) -> np.ndarray:
    """The products of the parts' columns, one in each row of the result. Those of the first part vary fastest."""
    block = _expand(variables[parts[0].expr], parts[0], rows)
    for part in parts[1:]:
        product = np.atleast_2d(block)[None] * np.atleast_2d(_expand(variables[part.expr], part, rows))[:, None]
        block = product.reshape(product.shape[0] * product.shape[1], product.shape[2])
    return block


def _expand(column: Column, part: Part, rows: slice) -> np.ndarray:
    """A variable's columns, one in each row of the result."""
    if column.type.kind == "numeric":
        return column.values[rows].T
    codes = column.values[rows] if column.is_factor else column.take(rows).codes
    if part.table is not None:
        block = part.table.T[:, codes]
    else:
        block = codes == np.arange(part.first_level, part.first_level + part.width, dtype=np.int32)[:, None]
    return np.where(codes < 0, np.nan, block) if has_negative(codes) else block.astype(np.float64, copy=False)


def _chosen_contrasts(
    predictors: tuple[Variable, ...], types: Mapping[Expr, ColumnType], contrasts: Options | None
) -> dict[str, str | pd.DataFrame]:
    kinds = {v.name: kind for v in predictors if (kind := types[v.expr]).kind != "numeric"}
    chosen: dict[str, str | pd.DataFrame] = {name: CONTRASTS[kind.ordered] for name, kind in kinds.items()}
    if contrasts is not None and not isinstance(contrasts, Mapping):
        raise TypeError("contrasts must be a dict such as {'wool': 'contr.sum'}")
    for name, contrast in (contrasts or {}).items():
        if name not in chosen:
            raise ValueError(f"contrasts names {name!r}, which is no factor of the model{suggestion(name, chosen)}")
        if isinstance(contrast, str):
            chosen[name] = match_choice(contrast.replace("_", "."), CONTRASTS, f"the contrasts of {name!r}")
        else:
            table = pd.DataFrame(contrast, dtype=np.float64, copy=True)
            if len(table) != len(kinds[name].levels) or table.isna().any(axis=None):
                raise ValueError(f"the contrasts of {name!r} need a row of numbers for each of its levels")
            rows = pd.Series(range(len(table)), table.index)
            chosen[name] = table.iloc[in_label_order(rows, kinds[name].levels, f"contrasts[{name!r}]")]
    return chosen


def _code_factor(variable: Variable, kind: ColumnType, contrast: str | pd.DataFrame | None) -> tuple[Part, list[str]]:
    levels, count = list(kind.levels), len(kind.levels)
    if count < 2:
        raise ValueError(
            f"contrasts can be applied only to factors with 2 or more levels, and {variable.name!r} has "
            f"{f'only {levels[0]!r}' if levels else 'none'}; leave it out of the formula"
        )
    if contrast is None:
        return Part(variable.expr, count), levels
    numbered = [str(j) for j in range(1, count)]
    if isinstance(contrast, pd.DataFrame):
        given = contrast.to_numpy()[:, : count - 1]
        # As in R, too few contrasts are completed by columns orthogonal to them and to the constant.
        rest = np.linalg.qr(np.column_stack([np.ones(count), given]), mode="complete")[0][:, given.shape[1] + 1 :]
        names = [*map(str, contrast.columns[: count - 1]), *[""] * rest.shape[1]]
        part = Part(variable.expr, count - 1, table=np.hstack([given, rest]))
        return part, numbered if isinstance(contrast.columns, pd.RangeIndex) else names
    if contrast == "contr.treatment":
        return Part(variable.expr, count - 1, first_level=1), levels[1:]
    if contrast == "contr.SAS":
        return Part(variable.expr, count - 1), levels[:-1]
    if contrast == "contr.poly" and count > 95:
        raise ValueError(f"the ordered factor {variable.name!r} has {count} levels, too many for polynomial contrasts")
    polynomial = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count))][: count - 1]
    part = Part(variable.expr, count - 1, table=_contrast_table(contrast, count))
    return part, polynomial if contrast == "contr.poly" else numbered


@functools.lru_cache(maxsize=64)
def _contrast_table(contrast: str, count: int) -> np.ndarray:
    # With more levels R's method loses all accuracy, and formulaic's recurrence does not.
    if contrast == "contr.poly" and count <= 20:
        from rflex.design.polynomial_contrasts import polynomial_contrasts

        return polynomial_contrasts(count)
    from formulaic.transforms.contrasts import HelmertContrasts, PolyContrasts, SumContrasts

    kinds = {"contr.poly": PolyContrasts, "contr.sum": SumContrasts}
    table = kinds.get(contrast, HelmertContrasts)().get_coding_matrix(list(range(count)))
    return np.array(table, dtype=np.float64)
