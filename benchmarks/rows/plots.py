"""Plots, drawn and saved as a PNG of the same size on both sides, since matplotlib draws nothing until then."""

import io
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import rflex
from benchmarks.row import Row, Step, simulated

LIBRARIES = ["mgcv", "earth", "plotmo", "rpart", "rpart.plot", "randomForest"]
WIDTH, HEIGHT, DPI = 800, 600, 100
SMALL, LARGE = 330, 100_000


def table_of(n: int) -> dict[str, Any]:
    return {"d": simulated(n, 4)}


def saved(draw: Step) -> Step:
    def step(v: SimpleNamespace) -> None:
        import matplotlib.pyplot as plt

        draw(v)
        figure = plt.gcf()
        figure.set_size_inches(WIDTH / DPI, HEIGHT / DPI)
        figure.savefig(io.BytesIO(), format="png", dpi=DPI)
        plt.close("all")

    return step


def plot_rows(
    model: str, formula: str, r: str, draw: Step, sizes: tuple[int, ...], grid: int = 2, **more: Any
) -> list[Row]:
    """`grid` is the number of R's panels along each side of the page."""
    fitter: Callable[..., Any] = getattr(rflex, model)
    arguments = "".join(f", {name} = {value}" for name, value in more.items())
    return [
        Row(
            f"{r.partition('(')[0]} of {model}, {n:,} rows",
            2,
            partial(table_of, n),
            saved(draw),
            f"png(tempfile(), {WIDTH}, {HEIGHT}); par(mfrow = c({grid}, {grid})); {r}; dev.off()",
            setup=lambda v: setattr(v, "fit", fitter(formula, v.d, **more)),
            r_setup=f"fit <- {model}({formula}, data = d{arguments})",
        )
        for n in sizes
    ]


def plain(v: SimpleNamespace) -> Any:
    return rflex.plot(v.fit)


def empty_axes(v: SimpleNamespace) -> None:
    import matplotlib.pyplot as plt

    plt.subplots()


SMOOTHS = "y ~ s(x1) + s(x2) + s(x3) + s(x4)"
ROWS = [
    Row(
        "empty axes, matplotlib alone",
        2,
        dict,
        saved(empty_axes),
        f"png(tempfile(), {WIDTH}, {HEIGHT}); plot(0:1, type = 'n'); dev.off()",
    ),
    *plot_rows("lm", "y ~ .", "plot(fit)", plain, (SMALL, LARGE)),
    *plot_rows("lm", "y ~ .", "termplot(fit, se = TRUE)", lambda v: rflex.termplot(v.fit, se=True), (LARGE,)),
    *plot_rows("gam", SMOOTHS, "plot(fit)", plain, (SMALL,)),
    *plot_rows("earth", "y ~ .", "plot(fit)", plain, (LARGE,)),
    *plot_rows("earth", "y ~ .", "plotmo(fit)", lambda v: rflex.plotmo(v.fit), (SMALL,), degree=2),
    *plot_rows("ppr", "y ~ .", "plot(fit)", plain, (LARGE,), nterms=4),
    *plot_rows("rpart", "y ~ .", "rpart.plot(fit)", lambda v: rflex.rpart_plot(v.fit), (SMALL,), 1),
    *plot_rows(
        "randomForest",
        "y ~ .",
        "partialPlot(fit, d, x1)",
        lambda v: rflex.partialPlot(v.fit, v.d, "x1"),
        (5_000,),
        1,
        ntree=50,
    ),
]
