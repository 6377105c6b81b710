"""R's text for a smoothing spline."""

from rflex.formatting.numbers import number_text
from rflex.smoothers.spline_state import SplineState


def fit_text(state: SplineState, digits: int) -> str:
    def text(value: float) -> str:
        return number_text(value, digits)

    found = state.statistics
    steps = f"({found.iterations} iterations)" if found.searched else ""
    lines = [
        "Call:",
        *state.call.lines(),
        "",
        f"Smoothing Parameter  spar= {text(found.spar)}  lambda= {text(found.lambda_)} {steps}",
        f"Equivalent Degrees of Freedom (Df): {text(found.df)}",
        f"Penalized Criterion ({'weighted ' * state.is_weighted}RSS): {text(found.residual_squares)}",
    ]
    if state.leaves_one_out is not None:
        lines.append(f"{'PRESS(l.o.o. CV)' if state.leaves_one_out else 'GCV'}: {text(found.cv_score)}")
    return "\n".join(lines)
