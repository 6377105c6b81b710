"""Fitting gam and bam, and what is computed from a fit alone."""

import copy
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pandas as pd

from benchmarks.row import Row, simulated
from rflex import AIC, anova, bam, data, gam, gam_vcomp, influence, ocat, predict, residuals, summary

Inputs = Callable[[], dict[str, pd.DataFrame]]

LIBRARIES = ["mgcv"]
COURSE = "upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)"
THIN_PLATE = "y ~ s(x1) + s(x2) + s(x3) + s(x4)"
CUBIC = "y ~ s(x1, bs='cr') + s(x2, bs='cr') + s(x3, bs='cr') + s(x4, bs='cr')"
TENSOR = "y ~ s(x1) + te(x2, x3) + s(x4)"
CENSORED = "cbind(pmin(y, 1), ifelse(y > 1, Inf, y)) ~ s(x1) + s(x2) + s(x3) + s(x4)"
COLUMNS = ["x1", "x2", "x3", "x4"]


def ozone() -> dict[str, pd.DataFrame]:
    return {"d": data("ozone")}


def large(n: int, response: str = "numeric") -> Inputs:
    return lambda: {"d": simulated(n, 4, response)}


def ordered(n: int) -> Inputs:
    return lambda: {"d": simulated(n, 4).assign(y=lambda d: pd.qcut(d["y"], 4, labels=False) + 1.0)}


def leave_one_out(v: SimpleNamespace) -> list[Any]:
    return [predict(gam(COURSE, v.d.drop(v.d.index[i])), v.d.iloc[[i]]) for i in range(40)]


def gamrs(family: str) -> dict[str, Callable[[SimpleNamespace], Any]]:
    def fit(v: SimpleNamespace) -> Any:
        from gamrs import Gam

        return Gam(family=family, k_default=10).fit(v.d[COLUMNS], v.d["y"].astype(float))

    return {"gamrs": fit}


def fit_row(name: str, goal: float, inputs: Inputs, formula: str, fitter: Any = gam, **arguments: Any) -> Row:
    shown = "".join(f", {key} = {'TRUE' if value is True else repr(value)}" for key, value in arguments.items())
    r = f"{fitter.__name__}({formula}, data = d{shown})"
    return Row(f"{fitter.__name__}, {name}", goal, inputs, lambda v: fitter(formula, v.d, **arguments), r)


def against(row: Row, others: dict[str, str], peers: Any = None) -> Row:
    return Row(row.name, row.goal, row.inputs, row.rflex, {"gam": str(row.r), **others}, peers or {})


def after_fit(name: str, inputs: Inputs, formula: str, step: Callable[[Any], Any], r: str) -> Row:
    """Each run gets a fresh copy of the fit, which has computed nothing yet."""

    def setup(v: SimpleNamespace) -> None:
        v.fit = gam(formula, v.d, method="REML")

    r_setup = f"fit <- gam({formula}, data = d, method = 'REML')"
    return Row(name, 2, inputs, lambda v: step(copy.copy(v.fit)), r, setup=setup, r_setup=r_setup)


ROWS = [
    fit_row("four default smooths, GCV, 330 × 4", 10, ozone, COURSE),
    Row(
        "gam, the same, leave-one-out",
        8,
        ozone,
        leave_one_out,
        f"for (i in 1:40) predict(gam({COURSE}, data = d[-i, ]), d[i, ])",
    ),
    fit_row("four default smooths, GCV, 50,000 × 4", 40, large(50_000), THIN_PLATE),
    against(
        fit_row("four default smooths, REML, 50,000 × 4", 50, large(50_000), THIN_PLATE, method="REML"),
        {"bam": f"bam({THIN_PLATE}, data = d)"},
    ),
    against(
        fit_row("four cr smooths, REML, 50,000 × 4", 5, large(50_000), CUBIC, method="REML"),
        {"discrete bam": f"bam({CUBIC}, data = d, discrete = TRUE)"},
        gamrs("gaussian"),
    ),
    against(
        fit_row(
            "four cr smooths, binomial, 20,000 × 4", 4, large(20_000, "binary"), CUBIC, family="binomial", method="REML"
        ),
        {},
        gamrs("binomial"),
    ),
    fit_row("s + te + s, REML, 10,000 × 4", 50, large(10_000), TENSOR, method="REML"),
    fit_row("discrete, four cr smooths, 1,000,000 × 4", 10, large(1_000_000), CUBIC, bam, discrete=True),
    fit_row(
        "discrete, binomial, 200,000 × 4", 2, large(200_000, "binary"), CUBIC, bam, family="binomial", discrete=True
    ),
    fit_row("Poisson, 50,000 × 4", 2, large(50_000, "count"), THIN_PLATE, bam, family="poisson"),
    fit_row("REML, 330 × 4", 2, ozone, COURSE, method="REML"),
    fit_row("Poisson, UBRE, 330 × 4", 2, ozone, COURSE, family="poisson"),
    fit_row("Gamma, REML, 330 × 4", 2, ozone, COURSE, family="Gamma", method="REML"),
    *(fit_row(f"{family}, 330 × 4", 2, ozone, COURSE, family=family) for family in ("nb", "tw", "scat")),
    fit_row("nb, 10,000 × 4", 2, large(10_000, "count"), THIN_PLATE, family="nb"),
    *(
        Row(
            f"gam, ocat, four default smooths, {n:,} × 4",
            goal,
            ordered(n),
            lambda v: gam(THIN_PLATE, v.d, family=ocat(R=4)),
            f"gam({THIN_PLATE}, data = d, family = ocat(R = 4))",
        )
        for n, goal in ((400, 2), (10_000, 10))
    ),
    fit_row("ziP, 5,000 × 4", 2, large(5_000, "count"), THIN_PLATE, family="ziP"),
    fit_row("cnorm, 5,000 × 4", 2, large(5_000), CENSORED, family="cnorm"),
    fit_row("NCV, 5,000 × 4", 2, large(5_000), THIN_PLATE, method="NCV"),
    after_fit("summary of gam, 330 × 4", ozone, COURSE, lambda fit: str(summary(fit)), "capture.output(summary(fit))"),
    after_fit("anova of gam, 330 × 4", ozone, COURSE, lambda fit: str(anova(fit)), "capture.output(anova(fit))"),
    after_fit("summary of gam, 20,000 × 4", large(20_000), CUBIC, summary, "summary(fit)"),
    after_fit("gam_vcomp, 330 × 4", ozone, COURSE, lambda fit: str(gam_vcomp(fit)), "capture.output(gam.vcomp(fit))"),
    after_fit("residuals of gam, 20,000 × 4", large(20_000), CUBIC, residuals, "residuals(fit)"),
    # R computes these in the fit, and rflex when they are asked for, so the fit is timed with them.
    Row(
        "gam with AIC and leverages, REML, 330 × 4",
        2,
        ozone,
        lambda v: (AIC(fit := gam(COURSE, v.d, method="REML")), influence(fit)),
        f"{{fit <- gam({COURSE}, data = d, method = 'REML'); AIC(fit); influence(fit)}}",
    ),
]
