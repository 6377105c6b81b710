"""The scatterplot smoothers."""

from benchmarks.row import Row, Step, simulated
from rflex import ksmooth, loess, lowess, predict, smooth_spline, supsmu

LIBRARIES: list[str] = []


def fit_rows(name: str, sizes: tuple[int, ...], step: Step, r: str) -> list[Row]:
    return [Row(f"{name}, {n:,} rows", 2, lambda n=n: {"d": simulated(n, 4)}, step, r) for n in sizes]


def predict_rows(name: str, sizes: tuple[int, ...], fit: Step, r_fit: str, step: Step, r: str) -> list[Row]:
    return [
        Row(
            f"predict of {name}, {n:,} rows",
            2,
            lambda n=n: {"d": simulated(2_000, 4), "new": simulated(n, 4, seed=2)},
            step,
            r,
            setup=lambda v: setattr(v, "fit", fit(v)),
            r_setup=f"fit <- {r_fit}",
        )
        for n in sizes
    ]


SPLINE = lambda v: smooth_spline(v.d.x1, v.d.y), "smooth.spline(d$x1, d$y)"
CURVE = lambda v: loess("y ~ x1", v.d), "loess(y ~ x1, d)"
SURFACE = lambda v: loess("y ~ x1 + x2", v.d), "loess(y ~ x1 + x2, d)"
PREDICT = lambda v: predict(v.fit, v.new), "predict(fit, new)"
ROWS = [
    *fit_rows("supsmu", (330, 100_000), lambda v: supsmu(v.d.x1, v.d.y), "supsmu(d$x1, d$y)"),
    *fit_rows("lowess", (330, 100_000), lambda v: lowess(v.d.x1, v.d.y), "lowess(d$x1, d$y)"),
    *fit_rows("ksmooth, box", (330, 20_000), lambda v: ksmooth(v.d.x1, v.d.y), "ksmooth(d$x1, d$y)"),
    *fit_rows(
        "ksmooth, normal", (330, 10_000), lambda v: ksmooth(v.d.x1, v.d.y, "normal"), "ksmooth(d$x1, d$y, 'normal')"
    ),
    *fit_rows("smooth_spline", (330, 100_000), *SPLINE),
    *fit_rows("loess, 1 predictor", (330, 10_000), *CURVE),
    *fit_rows("loess, 2 predictors", (330, 5_000), *SURFACE),
    *fit_rows("loess, 4 predictors", (2_000,), lambda v: loess("y ~ .", v.d), "loess(y ~ ., d)"),
    *fit_rows(
        "loess, direct",
        (2_000,),
        lambda v: loess("y ~ x1", v.d, surface="direct"),
        "loess(y ~ x1, d, surface = 'direct')",
    ),
    *predict_rows("smooth_spline", (1, 1_000_000), *SPLINE, lambda v: predict(v.fit, v.new.x1), "predict(fit, new$x1)"),
    *predict_rows("loess, 1 predictor", (1, 1_000_000), *CURVE, *PREDICT),
    *predict_rows("loess, 2 predictors", (1_000_000,), *SURFACE, *PREDICT),
    *predict_rows(
        "loess, with errors", (500,), *CURVE, lambda v: predict(v.fit, v.new, se=True), "predict(fit, new, se = TRUE)"
    ),
]
