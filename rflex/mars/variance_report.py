"""The component `varmod` of an earth model, and its text."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.design.frame import ModelFrame
from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.rounding import zapsmall
from rflex.mars import names
from rflex.mars.variance import SD_PER_ABSOLUTE, normal_half_width
from rflex.unconverted import Components

if TYPE_CHECKING:
    from rflex.mars.components import EarthComponents

COVERAGES = (68, 80, 90, 95)


class Varmod(Components):
    """The variance model of `parent`. Its coefficients and their errors are on the scale of the standard deviation."""

    def __init__(self, parent: "EarthComponents") -> None:
        variance = parent.variance
        assert variance and variance.coefficients is not None and variance.errors is not None
        self.parent: Any = parent
        self.method, self.min_sd = variance.method, variance.min_sd
        is_power = self.method.startswith("power")
        self.exponent = 1 if is_power else variance.exponent
        self.iters, self.converged, self.iter_rsq = variance.iterations, variance.converged, variance.rsq
        self.model_var, self.abs_resids = variance.model_variances, variance.targets
        response = parent.response_names[0]
        powered = {1: response, 0.5: f"sqrt({response})", 2: f"sq({response})"}
        inputs = [powered.get(self.exponent, f"{response}^{number_text(self.exponent, 3)}")]
        inputs = parent.coding.names if self.method.startswith("x.") else inputs
        labels, order = ["(Intercept)", *inputs], list(range(len(variance.coefficients)))
        if mars := variance.mars:
            factors = names.term_factors(mars, variance.inputs(parent.problem.x, parent.least_squares_fit[0]))
            labels = [names.spaced(names.term_name(factors[term], inputs)) for term in mars.selected]
            order = names.term_order(mars, "anova")
        self.coefficients = pd.Series(SD_PER_ABSOLUTE * variance.coefficients[order], [labels[i] for i in order])
        self.iter_stderr = SD_PER_ABSOLUTE * variance.errors[order]
        if is_power:
            self.coefficients.index = ["(Intercept)", "coef"][-len(order) :]
            self.coefficients["exponent"] = variance.exponent
            self.iter_stderr = np.append(self.iter_stderr, variance.errors[-1])

    def predict(self, newdata: Any = None, type: str = "pint", level: float = 0.95) -> Any:
        """The parent's `predict` with `interval=type`."""
        return self.parent.predict(newdata, "earth", type, level)

    def r_text(self, digits: int | None = None, level: float = 0.95) -> str:
        digits, parent = digits or 2, self.parent
        parts = [f'method "{self.method}"', f"min.sd {self.min_sd:.3g}", f"iter.rsq {self.iter_rsq:.3f}"]
        parts[1:1] = [f"exponent {self.exponent:.3f}"] * (self.exponent != 1)
        heading = ("    " if self.exponent == 1 else "  ").join(parts[: 2 if self.method == "const" else None])
        coefficients, errors = self.coefficients.to_numpy(), self.iter_stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            percentages = np.abs(100 * errors / coefficients).tolist()
        cells = [
            format_numbers(zapsmall(coefficients, digits + 1), digits),
            [f"{error:g}" for error in zapsmall(errors, digits)],
            ["NA" if value != value else "big" if value >= 1000 else f"{value:.0f}" for value in percentages],
        ]
        widths = 2 * normal_half_width(level) * parent.predicted_sd(None, parent.least_squares_fit[0])
        widths = widths[parent.problem.counted_rows]
        spread = {"mean": widths.mean(), "smallest": widths.min(), "largest": widths.max()}
        spread["ratio"] = widths.max() / widths.min()
        row = [[number_text(value, digits)] for value in spread.values()]
        lines = [heading, "", "stddev of predictions:"]
        lines += matrix_lines(cells, list(self.coefficients.index), ["coefficients", "iter.stderr", "iter.stderr%"])
        lines += ["", *matrix_lines(row, [f"{100 * level:g}% prediction interval"], list(spread), gap=3), ""]
        return "\n".join(lines + self.coverage_lines(None, parent.problem.y[0], "response values"))

    def coverage_lines(self, frame: ModelFrame | None, y: np.ndarray, what: str) -> list[str]:
        fitted = self.parent.predicted(frame, "earth")[0]
        sd, cells = self.parent.predicted_sd(frame, fitted), []
        rows = self.parent.problem.counted_rows if frame is None else slice(None)
        for level in COVERAGES:
            share = 100 * np.mean((np.abs(y - fitted) <= normal_half_width(level / 100) * sd)[rows])
            cells.append([f"  {share:.0f}{'<' if share + 0.5 < level else ' '} "])
        return matrix_lines(cells, [f"{what} in prediction interval"], [f"  {level}% " for level in COVERAGES])
