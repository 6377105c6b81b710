"""Reading a fitted gam, beside the same recipes on mgcv's lpmatrix."""

from pathlib import Path
from types import SimpleNamespace

import rflex
from benchmarks.row import Row
from benchmarks.rows.gam_smooths import grouped

LIBRARIES = ["mgcv"]
RECIPES = Path(__file__).parents[2] / "tests" / "parity" / "reading.R"
FORMULA = "y ~ g + s(x1, by=g) + s(x2) + s(x3)"


def reading(function: str, n_rows: int, **arguments: str | int) -> Row:
    """The functions that predict do so on all `n_rows`, from a fit to the first 1,000."""
    takes_data = "select" not in arguments
    shown = "".join(f", {name} = {value!r}" for name, value in arguments.items())

    def setup(v: SimpleNamespace) -> None:
        v.fit = rflex.gam(FORMULA, v.d[:1000])

    return Row(
        f"{function}{shown}, {n_rows:,} rows",
        2,
        grouped(max(n_rows, 1000), 3),
        lambda v: getattr(rflex, function)(v.fit, data=v.d[:n_rows] if takes_data else None, **arguments),
        f"{function}(fit{shown}{', data = new' * takes_data})",
        setup=setup,
        r_setup=f"source('{RECIPES.as_posix()}'); fit <- gam({FORMULA}, data = d[1:1000, ]); new <- d[1:{n_rows}, ]",
    )


ROWS = [
    reading("smooth_estimates", 1000, select="s(x2)"),
    reading("smooth_estimates", 1000, select="s(x2)", interval="simultaneous"),
    reading("derivatives", 1000, select="s(x2)"),
    reading("derivatives", 1000, select="s(x2)", interval="simultaneous"),
    reading("difference_smooths", 1000, select="s(x1)"),
    reading("difference_smooths", 1000, select="s(x1)", interval="simultaneous"),
    reading("fitted_values", 100),
    reading("fitted_values", 100_000),
    reading("fitted_samples", 100, n=1000),
    reading("fitted_samples", 20_000, n=1000),
    reading("posterior_samples", 100, n=1000),
    reading("posterior_samples", 20_000, n=1000),
]
