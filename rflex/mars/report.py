"""The text of `print` and `summary` for an earth model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.rounding import r_round, signif, zapsmall
from rflex.formatting.strings import wrap_text
from rflex.hints import Data
from rflex.language.call import Call
from rflex.language.deparse import deparse
from rflex.language.expression import function_name
from rflex.mars import outcome
from rflex.mars.arguments import expand_response
from rflex.mars.equations import equations
from rflex.mars.glms import STATISTICS
from rflex.mars.importance import ranked_predictors
from rflex.mars.names import spaced
from rflex.mars.predict import glm_residuals, new_frame, predicted, predicted_sd
from rflex.mars.problem import explained
from rflex.mars.state import N_PRINTED, EarthGlm, EarthState
from rflex.mars.variance_report import coverage_lines, coverages, variance_text

_CV_COLUMNS = {
    "rsq": "CVRSq", "class_rate": "ClassRate", "maxerr": "MaxErr", "auc": "AUC", "cor": "cor.tab",
    "deviance": "MeanDev", "calib_int": "CalibInt", "calib_slope": "CalibSlope",
}  # fmt: skip


def summary_text(state: EarthState, style: str, digits: int, details: bool, decomp: str, fixed_point: bool) -> str:
    lines = [*call_lines(state.call), "", *_coefficient_lines(state, style, digits, details, decomp, fixed_point)]
    if details and state.glm:
        lines += _glm_detail_lines(state, state.glm, digits)
    lines += model_lines(state, digits, fixed_point)
    if state.validation and state.validation.tables:
        lines += _validation_lines(state)
    if state.variance:
        lines += ["", "varmod: " + variance_text(state, state.variance, digits)]
    return "\n".join(lines)


def _coefficient_lines(
    state: EarthState, style: str, digits: int, details: bool, decomp: str, fixed_point: bool
) -> list[str]:
    responses = state.response_names
    if style != "h":
        titles = [*responses, *(f"GLM {name}" for name in responses)]
        texts = list(zip(titles, equations(state, style, decomp, digits)))
        return [f"{title} =\n{text}" for title, text in texts[len(responses) if state.glm and not details else 0 :]]
    tables: list[tuple[list[str], np.ndarray]] = [([], state.mars.coefficients)]
    if state.glm:
        tables = [
            (["Earth coefficients"], state.mars.coefficients),
            (["GLM coefficients"], state.glm.fits.coefficients),
        ]
    order, selected, lines = state.mars.order(decomp), state.selected_names, []
    names = [spaced(selected[position]) for position in order]
    for title, coefficients in tables if details else tables[-1:]:
        table = coefficients[order]
        headers = responses if state.glm or len(responses) > 1 else ["coefficients"]
        lines += [
            *title,
            *table_lines(table.T, names, headers, digits, fixed_point and len(table) > 2),
            "",
        ]
    return lines


def table_lines(
    columns: Iterable[np.ndarray], names: Sequence[str], headers: Sequence[str], digits: int, fixed_point: bool = False
) -> list[str]:
    cells = [format_numbers(zapsmall(column, digits + 1) if fixed_point else column, digits) for column in columns]
    return matrix_lines(cells, names, headers)


def call_lines(call: Call, prefix: str = "Call: ") -> list[str]:
    """earth's own compact way to show its call."""
    tree, parts = call.tree(), []
    for name, value in zip(tree.keywords, tree.args):
        text = number_text(signif(value.value, 4)) if value.kind in ("number", "integer") else deparse(value)
        if value.kind not in ("name", "string"):
            text = "".join(text.split())
            text = text if len(text) <= 50 else f"{text[:50]}...)"
        parts.append(f"{name}={text}")
    return wrap_text(f"{prefix}earth({', '.join(parts)})", 80, exdent=len(prefix) + 6)


def counted(count: int, noun: str = "term") -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def termination_text(state: EarthState) -> str:
    at = f"at {counted(len(state.mars.dirs))}"
    return {
        outcome.GRSQ_INFINITE: f"GRSq -Inf {at}",
        outcome.GRSQ_LOW: f"GRSq -10 {at}",
        outcome.SMALL_CHANGE: f"RSq changed by less than {state.threshold:g} {at}",
        outcome.HIGH_RSQ: f"Reached maximum RSq {1 - state.threshold:.4f} {at}",
        outcome.NOTHING_FOUND: f"No new term increases RSq {at}",
    }.get(state.mars.termcond, f"Reached nk {state.max_terms}")


def model_lines(state: EarthState, digits: int, fixed_point: bool) -> list[str]:
    mars = state.mars
    lines = _glm_lines(state, state.glm, digits) if state.glm else []
    lines.append(
        f"{'Earth selected' if state.glm else 'Selected'} {len(mars.selected)} of {len(mars.dirs)} terms, and "
        f"{mars.used_predictors().sum()} of {mars.dirs.shape[1]} predictors"
        + (f' (pmethod="{state.pruning_method}")' if state.pruning_method != "backward" else "")
        + (f" (nprune={state.max_selected})" if state.max_selected else "")
    )
    lines += [f"Termination condition: {termination_text(state)}", _importance_line(state)]
    if (offsets := state.first_offsets) is not None:
        inner = state.spec.offsets[0].expr.args[0]
        is_logarithm = function_name(inner) == "log"
        values = np.exp(offsets) if is_logarithm else offsets
        lines.append(
            _values_line(f"Offset: {deparse(inner)} with values ", values, digits, "log({})" if is_logarithm else "{}")
        )
    if (weights := state.first_weights) is not None:
        lines.append(_values_line("Weights: ", weights, digits))
    counts = np.bincount(np.count_nonzero(mars.dirs[mars.selected], axis=1))
    kind = {1: " (intercept only model)", 2: " (additive model)"}.get(len(counts), "")
    lines.append(f"Number of terms at each degree of interaction: {' '.join(map(str, counts))}{kind}")
    lines += _measure_lines(state, digits) if state.n_responses == 1 else _measure_table(state, digits, fixed_point)
    return lines + (
        _backward_lines(state, digits + (state.n_responses > 1)) if state.selected_by_gcv is not None else []
    )


def _importance_line(state: EarthState) -> str:
    first, *others = ranked_predictors(state)[0]
    line = f"Importance: {first}"
    for name in others:
        if len(line) + len(name) + 2 >= 75:
            return line + ", ..."
        line += f", {name}"
    return line


def values_text(values: np.ndarray, digits: int, room: int, layout: str = "{}") -> str:
    text = ", ".join(layout.format(number_text(value, digits)) for value in values[:N_PRINTED].tolist())
    return text if len(text) <= room else text[: room - 3].removesuffix(".") + "..."


def _values_line(prefix: str, values: np.ndarray, digits: int, layout: str = "{}") -> str:
    return prefix + values_text(values, digits, max(25, 75 - len(prefix)), layout)


def _held_out_rsq(state: EarthState, size: int) -> tuple[float, float]:
    """The mean over the folds at one size, and its standard deviation."""
    assert state.validation is not None
    *folds, mean = state.validation.curves["oof"][:, size - 1].tolist()
    return mean, float(_sd(np.array([value for value in folds if value == value])))


def _sd(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return values.std(axis=0, ddof=1) if len(values) > 1 else np.full(values.shape[1:], np.nan)


def _measure_lines(state: EarthState, digits: int) -> list[str]:
    measures = dict(zip(("GCV", "RSS", "GRSq", "RSq"), state.selected_measures[-1].tolist()))
    parts = [f"{name} {number_text(value, digits)}" for name, value in measures.items()]
    if state.selected_by_gcv is not None:
        mean, sd = _held_out_rsq(state, len(state.mars.selected))
        parts = [*parts[2:], f"mean.oof.RSq {number_text(mean, digits)} (sd {number_text(sd, 3)})"]
    elif state.validation:
        parts.append(f"CVRSq {number_text(state.validation.tables['rsq'][-1, -1], digits)}")
    return ["Earth " * bool(state.glm) + ("  " if state.validation else "    ").join(parts)]


def _measure_table(state: EarthState, digits: int, fixed_point: bool) -> list[str]:
    columns = dict(zip(("GCV", "RSS", "GRSq", "RSq"), state.selected_measures.T))
    if state.selected_by_gcv is not None:
        blank = np.full(state.n_responses, np.nan)
        mean, sd = _held_out_rsq(state, len(state.mars.selected))
        columns |= {"  mean.oof.RSq": np.append(blank, mean), "sd(mean.oof.RSq)": np.append(blank, sd)}
    elif state.validation:
        columns["CVRSq"] = state.validation.tables["rsq"][-1]
    cells = [
        format_numbers(
            zapsmall(values, digits + 1) if fixed_point else values, digits, na_print="" if "oof" in name else "NA"
        )
        for name, values in columns.items()
    ]
    return ["", *["Earth"] * bool(state.glm), *matrix_lines(cells, [*state.response_names, "All"], list(columns))]


def _backward_lines(state: EarthState, digits: int) -> list[str]:
    terms = state.selected_by_gcv
    assert terms is not None
    shares = (
        explained(*by_size[[len(terms) - 1, 0]]) for by_size in (state.mars.gcv_per_subset, state.mars.rss_per_subset)
    )
    grsq, rsq, held_out = (number_text(value, digits) for value in (*shares, _held_out_rsq(state, len(terms))[0]))
    return [
        "",
        f'pmethod="backward" would have selected{" the same model" * (len(terms) == len(state.mars.selected))}:',
        f"    {len(terms)} terms {state.mars.used_predictors(terms).sum()} preds,  "
        f"GRSq {grsq}  RSq {rsq}  mean.oof.RSq {held_out}",
        *[f"    (mean.oof.RSq is NA because most fold models have less than {len(terms)} terms)"] * (held_out == "NA"),
    ]


def _family_text(glm: EarthGlm) -> str:
    return f"family {glm.family.family}, link {glm.family.link}"


def _glm_lines(state: EarthState, glm: EarthGlm, digits: int) -> list[str]:
    null, null_df, deviance, df, ratio, aic, iterations, converged = glm.fits.statistics.T
    ratio = signif(np.where(ratio < 1e-4, 0, ratio), max(2, digits - 4))
    columns = [signif(null, digits), null_df, signif(deviance, digits), df, ratio]
    headers = [name.rjust({"dev": 9, "devratio": 10, "AIC": 7}.get(name, 0)) for name in STATISTICS]
    if np.isnan(aic).all():
        headers[5:7] = ["iters".rjust(8)]
    else:
        columns.append(signif(aic, max(3, digits - 3)))
    limit = "" if converged.all() else f", maxit={glm.maxit}"
    names = state.response_names if len(null) > 1 else [""]
    table = table_lines([*columns, iterations, converged], names, headers, max(3, digits - 1))
    return [f"GLM ({_family_text(glm)}{limit}):", *table, ""]


def _glm_detail_lines(state: EarthState, glm: EarthGlm, digits: int) -> list[str]:
    from rflex.formatting.anova_table import wald_tests
    from rflex.formatting.coefficient_table import coefficient_table_text
    from rflex.formatting.layout import named_vector_lines
    from rflex.linear.report import QUARTILE_NAMES
    from rflex.numerics.sums import quantiles

    glms, family, lines = glm.fits, glm.family, []
    residuals = glm_residuals(state, glm, "deviance")
    for j, response in enumerate(state.response_names):
        title = f"GLM {response}" if len(glms.dispersions) > 1 else "GLM"
        estimates, errors = glms.coefficients[:, j], np.sqrt(glms.variances[:, j] * glms.dispersions[j])
        table, headers = wald_tests(estimates, errors, None if family.has_fixed_dispersion else glms.statistics[j, 3])
        names = map(spaced, state.selected_names)
        quartiles = format_numbers(quantiles(residuals[j]), digits)
        lines += [
            f"{title} deviance residuals:",
            *named_vector_lines(quartiles, QUARTILE_NAMES, 2),
        ]
        lines += ["", f"{title} coefficients ({_family_text(glm)})"]
        lines += [coefficient_table_text(table, names, headers, digits, signif_stars=False), ""]
        if glms.dispersions[j] != 1:
            dispersion = number_text(glms.dispersions[j], 7)
            lines += [f"{title} dispersion parameter for {family.family} family taken to be {dispersion}", ""]
    return lines


def _validation_lines(state: EarthState) -> list[str]:
    assert state.validation is not None
    tables, is_single = state.validation.tables, state.n_responses == 1
    columns: list[np.ndarray] = []
    headers = []
    for name in filter(tables.__contains__, _CV_COLUMNS):
        table = tables[name][:, -1:] if is_single else tables[name]
        pair = table[-1], _sd(table[:-1])
        columns += pair if name in ("maxerr", "deviance") else [r_round(values, 3) for values in pair]
        headers += [" " * 4 * ("deviance" not in tables) + _CV_COLUMNS[name], "sd"]
    terms, variables = (f"{sizes.mean():.2f} sd {_sd(sizes):.2f}" for sizes in state.validation.sizes())
    return [
        "",
        "Note: the cross-validation sd's below are standard deviations across folds",
        "",
        f"Cross validation:   nterms {terms}    nvars {variables}",
        "",
        *table_lines(columns, [""] if is_single else [*state.response_names, "All"], headers, 3),
    ]


def _new_response(state: EarthState, newdata: Data) -> np.ndarray:
    """With the fit's levels, and its centre and scale if the formula has one."""
    spec, response = state.spec, state.spec.terms.variables[0]
    if spec.is_xy:
        raise ValueError("summary(newdata=) needs a model with a formula, which names the response in newdata")
    spec = replace(spec, predictors=(response,), types={response.expr: state.response_type}, memory=dict(spec.memory))
    frame = spec.new_frame(newdata, with_offset=False)
    if frame.incomplete is not None:
        raise ValueError(f"the response {response.name!r} has missing values in newdata; drop those rows")
    return expand_response(frame[response.expr])


def on_newdata(state: EarthState, newdata: Data) -> tuple[float, list[str]]:
    y, frame = _new_response(state, newdata), new_frame(state, newdata)
    rows: slice | np.ndarray = slice(None)
    if state.glm and state.glm.is_pair:
        totals = y.sum(axis=0)
        rows = totals > 0
        y = y[:1, rows] / totals[rows]
    fitted = predicted(state, frame, "response")[:, rows]
    rsq = explained(float(((y - fitted) ** 2).sum()), float(((y - y.mean(axis=1, keepdims=True)) ** 2).sum()))
    lines = [f"RSq {rsq:.3f} on newdata ({y.shape[1]} cases)"]
    if state.variance:
        centres = predicted(state, frame, "earth")[0]
        errors, sd = y[0] - centres[rows], predicted_sd(state, frame, centres)[rows]
        lines += ["", *coverage_lines(coverages(errors, sd), "newdata")]
    return rsq, lines
