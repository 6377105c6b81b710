"""R's `table`."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import match_choice, suggestion
from rflex.base.factors import coded, in_given_order, listed, match_key
from rflex.columns.source import is_frame, is_reordered
from rflex.columns.vectors import as_frame
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.numbers import as_character
from rflex.formatting.printing import array_text, matrix_text, vector_text
from rflex.hints import Data, Vector
from rflex.language.call import argument_expressions
from rflex.numerics.memory import require_memory


def _title(name: object) -> str:
    return "" if name is None else str(name)


class Table(pd.Series):
    """Counts by one variable, or by three or more under a MultiIndex. It prints as R's table."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def r_text(self, digits: int = 7, na_print: str = "", print_gap: int = 1, width: int = 80) -> str:
        options: dict[str, Any] = {"digits": digits, "na_print": na_print, "print_gap": print_gap, "width": width}
        if self.empty:
            return "< table of extent 0 >"
        titles = [_title(name) for name in self.index.names]
        if len(titles) == 1:
            return f"{titles[0]}\n{vector_text(self, self.index, quote=False, **options)}"
        codes, labels = zip(*(pd.factorize(level) for level in self.index.codes))
        cells = np.full([len(axis) for axis in labels], np.nan if self.dtype.kind == "f" else 0, dtype=self.dtype)
        cells[codes] = self.to_numpy()
        names = [[*levels, None] for levels in self.index.levels]
        names = [[levels[code] for code in used] for levels, used in zip(names, labels)]
        if len(titles) == 2:
            return matrix_text(cells, *names, titles=(titles[0], titles[1]), together=True, **options)
        return array_text(cells, names, titles, together=True, **options)

    def __repr__(self) -> str:
        return self.r_text()


class CrossTable(pd.DataFrame):
    """Counts by two variables. It prints as R's table."""

    @property
    def _constructor(self) -> type["CrossTable"]:
        return CrossTable

    def r_text(self, digits: int = 7, na_print: str = "", print_gap: int = 1, width: int = 80) -> str:
        if self.empty:
            return f"< table of extent {self.shape[0]} x {self.shape[1]} >"
        options: dict[str, Any] = {"digits": digits, "na_print": na_print, "print_gap": print_gap, "width": width}
        titles = _title(self.index.name), _title(self.columns.name)
        return matrix_text(
            self.to_numpy(), self.index, self.columns, titles=titles, together=True, quote=False, **options
        )

    def __repr__(self) -> str:
        return self.r_text()


def table(
    *vectors: Data,
    exclude: object = (),
    useNA: str | None = None,
    dnn: str | Iterable[str] | None = None,
    **named: Vector,
) -> Table | CrossTable | LabelledArray:
    """Count each combination of levels.

    Parameters
    ----------
    *vectors, **named
        Vectors of one length, or one data frame. A variable is named by its keyword, or else if it is a bare name.
    exclude : vector or None
        Values to leave out. As in R, giving it shows missing values unless it includes NaN.
    useNA : "no", "ifany" or "always"
        Whether missing values get a level of their own.
    dnn : list of str, optional
        Other names for the variables.

    Returns
    -------
    A Series, or a DataFrame for two variables, labelled by strings. It prints as in R.

    Examples
    --------
    >>> table(cyl=data("mtcars")["cyl"])  # doctest: +NORMALIZE_WHITESPACE
    cyl
     4  6  8
    11  7 14
    """
    for name, value in named.items():
        if value is None or isinstance(value, str | bool):
            raise TypeError(f"table() has no argument {name!r}{suggestion(name, ('exclude', 'useNA', 'dnn'))}")
    variables: list[tuple[str | None, Data]]
    if len(vectors) == 1 and not named and is_frame(vectors[0]):
        variables = [(str(name), column) for name, column in as_frame(vectors[0]).items()]
    else:
        typed = argument_expressions(table, vectors) if vectors else []
        # Without the source text an argument is known by its position alone.
        names = [tree.value if tree.kind == "name" and not tree.value.startswith("..") else None for tree in typed]
        variables = [*zip(names, vectors), *named.items()]
    if not variables:
        raise TypeError("table() needs at least one vector to count")
    titles = [name for name, _ in variables] if dnn is None else in_given_order(dnn, "dnn")
    if len(titles) != len(variables):
        raise ValueError(f"dnn must have one name for each of the {len(variables)} variables; got {len(titles)}")
    excluded = [] if exclude is None else listed(exclude)
    if useNA is None:
        useNA = "ifany" if exclude is None or (excluded and not any(map(pd.isna, excluded))) else "no"
    return _count(variables, titles, excluded, match_choice(useNA, ("no", "ifany", "always"), "useNA"))


def _check_rows_agree(vectors: Sequence[object], lengths: list[int]) -> None:
    if len(set(lengths)) > 1:
        raise ValueError(f"all arguments of table() must have the same length; got {', '.join(map(str, lengths))}")
    indexes = [vector.index for vector in vectors if isinstance(vector, pd.Series)]
    for index in indexes[1:]:
        if is_reordered(index, indexes[0]):
            raise ValueError(
                "the Series in table() have the same row labels in different orders; "
                "match rows by position with .to_numpy(), or by label with .reindex()"
            )


def _count(
    variables: list[tuple[str | None, Data]], titles: Sequence[object], excluded: Sequence[object], use_na: str
) -> Table | CrossTable | LabelledArray:
    readings = [coded(vector, name or "x", keep_unused=True) for name, vector in variables]
    _check_rows_agree([vector for _, vector in variables], [len(codes) for codes, _, _ in readings])
    shape = [len(categories) + 1 for _, categories, _ in readings]
    require_memory(16 * math.prod(shape), f"a table of {' x '.join(str(size - 1) for size in shape)} levels")
    # Along each axis, place 0 counts the missing values.
    cells = readings[0][0] + np.intp(1)
    for (codes, _, _), size in zip(readings[1:], shape[1:]):
        cells = cells * np.intp(size) + (codes + 1)
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    unwanted = set(map(match_key, excluded))
    has_missing = [counts.take(0, axis).any() for axis in range(len(shape))]
    axes = []
    for axis, (_, categories, _) in enumerate(readings):
        labels: list[str | None] = [None, *map(as_character, categories)]
        places = [
            place for place, value in enumerate(categories, 1) if not unwanted or match_key(value) not in unwanted
        ]
        if use_na == "always" or (use_na == "ifany" and has_missing[axis]):
            places.append(0)
        counts = counts.take(np.array(places, dtype=np.intp), axis)
        axes.append(pd.Index([labels[place] for place in places], dtype=object, name=titles[axis]))
    if len(axes) == 2:
        return CrossTable(counts, index=axes[0], columns=axes[1])
    return Table(counts.ravel(), index=axes[0] if len(axes) == 1 else pd.MultiIndex.from_product(axes))
