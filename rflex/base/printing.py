"""R's `print`, for whatever a user holds."""

from rflex.columns.reading import library_of
from rflex.columns.vectors import as_pandas
from rflex.formatting.printing import r_text


def rprint(x: object, digits: int | None = None, **options: object) -> None:
    """Print as R prints a vector, matrix, table, frame, list, model or summary.

    Parameters
    ----------
    x : object
        A Series prints with its labels, as a named vector; an array prints without. NaN prints as NA.
    digits : int, optional
        Significant digits; 7 for plain data.
    **options
        For data, R's `quote`, `right`, `na_print`, `print_gap`, `row_names`, `max` and `width`.
        For a model, the arguments of its print method.

    Returns
    -------
    None

    Examples
    --------
    >>> rprint([1.5, 22.25, float("nan")])
    [1]  1.50 22.25    NA
    """
    print(r_text(_printable(x), digits, **options))


def _printable(x: object) -> object:
    if type(x) in (list, tuple) and isinstance(x, list | tuple):
        return list(map(_printable, x))
    if type(x) is dict:
        return {name: _printable(item) for name, item in x.items()}
    return as_pandas(x) if library_of(x) in ("polars", "pyarrow") else x
