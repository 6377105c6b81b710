"""The estimates and the text of an earth model's variance model."""

import numpy as np
import pandas as pd

from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.rounding import zapsmall
from rflex.mars import names
from rflex.mars.predict import normal_half_width, predicted_sd
from rflex.mars.state import SD_PER_ABSOLUTE, EarthState, IntervalTotals, VarianceModel

COVERAGES = (68, 80, 90, 95)


def given_exponent(variance: VarianceModel) -> float:
    """A power method's exponent is one of its coefficients instead."""
    return 1 if variance.is_power else variance.exponent


def coverages(errors: np.ndarray, sd: np.ndarray) -> list[float]:
    return [float(100 * np.mean(np.abs(errors) <= normal_half_width(level / 100) * sd)) for level in COVERAGES]


def interval_totals(state: EarthState, variance: VarianceModel) -> IntervalTotals:
    if state.totals and state.totals.intervals:
        return state.totals.intervals
    problem, fitted, mars = state.problem, state.least_squares_fit[0], variance.mars
    spelling = names.Spelling.of(mars.dirs, mars.cuts, variance.inputs(problem.x, fitted)) if mars else None
    sd, errors = predicted_sd(state)[problem.counted_rows], (problem.y[0] - fitted)[problem.counted_rows]
    return IntervalTotals(spelling, sd.mean(), sd.min(), sd.max(), coverages(errors, sd))


def estimates(state: EarthState, variance: VarianceModel) -> tuple[pd.Series, np.ndarray]:
    """The coefficients and their standard errors, on the scale of the standard deviation."""
    response, exponent = state.response_names[0], given_exponent(variance)
    powered = {1: response, 0.5: f"sqrt({response})", 2: f"sq({response})"}
    inputs = [powered.get(exponent, f"{response}^{number_text(exponent, 3)}")]
    inputs = state.coding.names if variance.uses_predictors else inputs
    labels, order = ["(Intercept)", *inputs], list(range(len(variance.coefficients)))
    if (mars := variance.mars) and (spelling := interval_totals(state, variance).spelling):
        factors = names.term_factors(mars.dirs, mars.cuts, spelling)
        labels = [names.spaced(names.term_name(factors[term], inputs)) for term in mars.selected]
        order = mars.order("anova")
    coefficients = pd.Series(SD_PER_ABSOLUTE * variance.coefficients[order], [labels[i] for i in order])
    errors = SD_PER_ABSOLUTE * variance.errors[order]
    if variance.is_power:
        coefficients.index = ["(Intercept)", "coef"][-len(order) :]
        coefficients["exponent"] = variance.exponent
        errors = np.append(errors, variance.errors[-1])
    return coefficients, errors


def variance_text(state: EarthState, variance: VarianceModel, digits: int, level: float = 0.95) -> str:
    exponent, totals = given_exponent(variance), interval_totals(state, variance)
    parts = [f'method "{variance.method}"', f"min.sd {variance.min_sd:.3g}", f"iter.rsq {variance.rsq:.3f}"]
    parts[1:1] = [f"exponent {exponent:.3f}"] * (exponent != 1)
    heading = ("    " if exponent == 1 else "  ").join(parts[: 2 if variance.method == "const" else None])
    coefficients, errors = estimates(state, variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        percentages = np.abs(100 * errors / coefficients.to_numpy()).tolist()
    cells = [
        format_numbers(zapsmall(coefficients.to_numpy(), digits + 1), digits),
        [f"{error:g}" for error in zapsmall(errors, digits)],
        ["NA" if value != value else "big" if value >= 1000 else f"{value:.0f}" for value in percentages],
    ]
    widths = 2 * normal_half_width(level) * np.array([totals.mean_sd, totals.smallest_sd, totals.largest_sd])
    row = [[number_text(value, digits)] for value in (*widths, widths[2] / widths[1])]
    lines = [heading, "", "stddev of predictions:"]
    lines += matrix_lines(cells, list(coefficients.index), ["coefficients", "iter.stderr", "iter.stderr%"])
    headers = ["mean", "smallest", "largest", "ratio"]
    lines += ["", *matrix_lines(row, [f"{100 * level:g}% prediction interval"], headers, gap=3), ""]
    return "\n".join(lines + coverage_lines(totals.coverages, "response values"))


def coverage_lines(shares: list[float], what: str) -> list[str]:
    cells = [[f"  {share:.0f}{'<' if share + 0.5 < level else ' '} "] for share, level in zip(shares, COVERAGES)]
    return matrix_lines(cells, [f"{what} in prediction interval"], [f"  {level}% " for level in COVERAGES])
