import pandas as pd
import polars as pl
import pytest

from rflex.columns.reading import read_column

LEVELS = ["b", "é", "a", ""]
HOLDERS = {
    "arrow strings": lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
    "a slice of them": lambda cells: pd.Series(["other", *cells], dtype="string[pyarrow]").iloc[1:],
    "two chunks": lambda cells: pd.concat(pd.Series(part, dtype="string[pyarrow]") for part in (cells[:3], cells[3:])),
    "polars strings": pl.Series,
    "polars Categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "polars Enum": lambda cells: pl.Series(cells, dtype=pl.Enum(LEVELS)),
}


@pytest.mark.parametrize("repeats", [1, 1000])
@pytest.mark.parametrize("holder", HOLDERS)
def test_strings_read_alike_however_they_are_held(holder, repeats):
    column = read_column(HOLDERS[holder](["b", None, "é", "a", "", "b"] * repeats), "x")
    assert list(column.levels) == LEVELS
    assert column.values.tolist() == [0, -1, 1, 2, 3, 0] * repeats
    assert column.type.is_text == (holder != "polars Enum")
