"""The text of `print` and `summary` for an earth model."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.arguments import as_digits, as_flag, match_choice
from rflex.design.build import Rules, model_frame
from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.rounding import r_round, signif, zapsmall
from rflex.formatting.strings import wrap_text
from rflex.language.call import Call
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name
from rflex.mars import forward
from rflex.mars.equations import STYLES, equations
from rflex.mars.glms import STATISTICS
from rflex.mars.importance import ranked_predictors
from rflex.mars.names import DECOMPOSITIONS, spaced, term_order
from rflex.mars.problem import explained
from rflex.unconverted import Components

if TYPE_CHECKING:
    from rflex.mars.model import Earth

_CV_COLUMNS = {
    "rsq": "CVRSq", "class_rate": "ClassRate", "maxerr": "MaxErr", "auc": "AUC", "cor": "cor.tab",
    "deviance": "MeanDev", "calib_int": "CalibInt", "calib_slope": "CalibSlope",
}  # fmt: skip


class EarthSummary(Components):
    """How to print a model, whose components it shares."""

    def __init__(
        self, model: "Earth", details: bool, style: str, decomp: str, digits: int, fixed_point: bool, newdata: Any
    ) -> None:
        self.model = model
        self.details, self.fixed_point = as_flag(details, "details"), as_flag(fixed_point, "fixed_point")
        self.style, self.decomp = match_choice(style, STYLES, "style"), match_choice(decomp, DECOMPOSITIONS, "decomp")
        self.digits = as_digits(digits)
        self.newrsq: float | None = None
        self.newdata_lines: list[str] = []
        if newdata is not None:
            self.newrsq, self.newdata_lines = _on_newdata(model, newdata)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("model", "coef"):
            raise AttributeError(name)
        return getattr(self.model, name)

    def r_text(
        self,
        digits: int | None = None,
        details: bool | None = None,
        decomp: str | None = None,
        fixed_point: bool | None = None,
    ) -> str:
        if self.newdata_lines:
            return "\n".join(self.newdata_lines)
        model, digits = self.model, digits or self.digits
        details = self.details if details is None else as_flag(details, "details")
        fixed_point = self.fixed_point if fixed_point is None else as_flag(fixed_point, "fixed_point")
        decomp = self.decomp if decomp is None else match_choice(decomp, DECOMPOSITIONS, "decomp")
        lines = [*call_lines(model.call), "", *self._coefficient_lines(digits, details, decomp, fixed_point)]
        if details and model.glms:
            lines += _glm_detail_lines(model, digits)
        lines += model_lines(model, digits, fixed_point)
        if model.validation and model.validation.tables:
            lines += _validation_lines(model)
        if model.variance:
            lines += ["", "varmod: " + model.varmod.r_text(digits)]
        return "\n".join(lines)

    def _coefficient_lines(self, digits: int, details: bool, decomp: str, fixed_point: bool) -> list[str]:
        model, responses = self.model, self.model.response_names
        if self.style != "h":
            titles = [*responses, *(f"GLM {name}" for name in responses)]
            texts = list(zip(titles, equations(model, self.style, decomp, digits)))
            return [
                f"{title} =\n{text}" for title, text in texts[len(responses) if model.glms and not details else 0 :]
            ]
        tables: list[tuple[list[str], np.ndarray]] = [([], model.mars.coefficients)]
        if model.glms:
            tables = [
                (["Earth coefficients"], model.mars.coefficients),
                (["GLM coefficients"], model.glms.coefficients),
            ]
        order, selected, lines = term_order(model.mars, decomp), model.selected_names, []
        names = [spaced(selected[position]) for position in order]
        for title, coefficients in tables if details else tables[-1:]:
            table = coefficients[order]
            headers = responses if model.glms or len(responses) > 1 else ["coefficients"]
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


def termination_text(model: "Earth") -> str:
    at = f"at {counted(len(model.mars.dirs))}"
    return {
        forward.GRSQ_INFINITE: f"GRSq -Inf {at}",
        forward.GRSQ_LOW: f"GRSq -10 {at}",
        forward.SMALL_CHANGE: f"RSq changed by less than {model.thresh:g} {at}",
        forward.HIGH_RSQ: f"Reached maximum RSq {1 - model.thresh:.4f} {at}",
        forward.NOTHING_FOUND: f"No new term increases RSq {at}",
    }.get(model.termcond, f"Reached nk {model.nk}")


def model_lines(model: "Earth", digits: int, fixed_point: bool) -> list[str]:
    mars = model.mars
    lines = _glm_lines(model, digits) if model.glms else []
    lines.append(
        f"{'Earth selected' if model.glms else 'Selected'} {len(mars.selected)} of {len(mars.dirs)} terms, and "
        f"{mars.used_predictors().sum()} of {mars.dirs.shape[1]} predictors"
        + (f' (pmethod="{model.pmethod}")' if model.pmethod != "backward" else "")
        + (f" (nprune={model.nprune})" if model.nprune else "")
    )
    lines += [f"Termination condition: {termination_text(model)}", _importance_line(model)]
    if model.offset is not None:
        inner = model.spec.offsets[0].expr.args[0]
        is_logarithm = function_name(inner) == "log"
        values = np.exp(model.offset.ravel()[:30]) if is_logarithm else model.offset.ravel()
        lines.append(
            _values_line(f"Offset: {deparse(inner)} with values ", values, digits, "log({})" if is_logarithm else "{}")
        )
    if model.shown_weights is not None:
        lines.append(_values_line("Weights: ", model.shown_weights, digits))
    counts = np.bincount(np.count_nonzero(mars.dirs[mars.selected], axis=1))
    kind = {1: " (intercept only model)", 2: " (additive model)"}.get(len(counts), "")
    lines.append(f"Number of terms at each degree of interaction: {' '.join(map(str, counts))}{kind}")
    lines += _measure_lines(model, digits) if len(model.problem.y) == 1 else _measure_table(model, digits, fixed_point)
    return lines + (_backward_lines(model, digits + (len(model.problem.y) > 1)) if model.pmethod == "cv" else [])


def _importance_line(model: "Earth") -> str:
    first, *others = ranked_predictors(model)[0]
    line = f"Importance: {first}"
    for name in others:
        if len(line) + len(name) + 2 >= 75:
            return line + ", ..."
        line += f", {name}"
    return line


def values_text(values: np.ndarray, digits: int, room: int, layout: str = "{}") -> str:
    text = ", ".join(layout.format(number_text(value, digits)) for value in values[:30].tolist())
    return text if len(text) <= room else text[: room - 3].removesuffix(".") + "..."


def _values_line(prefix: str, values: np.ndarray, digits: int, layout: str = "{}") -> str:
    return prefix + values_text(values, digits, max(25, 75 - len(prefix)), layout)


def _held_out_rsq(model: "Earth", size: int) -> tuple[float, float]:
    """The mean over the folds at one size, and its standard deviation."""
    assert model.validation is not None
    *folds, mean = model.validation.curves["oof"][:, size - 1].tolist()
    return mean, _sd(np.array([value for value in folds if value == value]))


def _sd(values: np.ndarray) -> Any:
    with np.errstate(invalid="ignore"):
        return values.std(axis=0, ddof=1) if len(values) > 1 else math.nan


def _measure_lines(model: "Earth", digits: int) -> list[str]:
    measures = {"GCV": model.gcv, "RSS": model.rss, "GRSq": model.grsq, "RSq": model.rsq}
    parts = [f"{name} {number_text(value, digits)}" for name, value in measures.items()]
    if model.pmethod == "cv":
        mean, sd = _held_out_rsq(model, len(model.mars.selected))
        parts = [*parts[2:], f"mean.oof.RSq {number_text(mean, digits)} (sd {number_text(sd, 3)})"]
    elif model.validation:
        parts.append(f"CVRSq {number_text(model.validation.tables['rsq'][-1, -1], digits)}")
    return ["Earth " * bool(model.glms) + ("  " if model.validation else "    ").join(parts)]


def _measure_table(model: "Earth", digits: int, fixed_point: bool) -> list[str]:
    columns = dict(zip(("GCV", "RSS", "GRSq", "RSq"), model.measures(model.mars.selected).T))
    if model.pmethod == "cv":
        blank = np.full(len(model.problem.y), np.nan)
        mean, sd = _held_out_rsq(model, len(model.mars.selected))
        columns |= {"  mean.oof.RSq": np.append(blank, mean), "sd(mean.oof.RSq)": np.append(blank, sd)}
    elif model.validation:
        columns["CVRSq"] = model.validation.tables["rsq"][-1]
    cells = [
        format_numbers(
            zapsmall(values, digits + 1) if fixed_point else values, digits, na_print="" if "oof" in name else "NA"
        )
        for name, values in columns.items()
    ]
    return ["", *["Earth"] * bool(model.glms), *matrix_lines(cells, [*model.response_names, "All"], list(columns))]


def _backward_lines(model: "Earth", digits: int) -> list[str]:
    terms = model.selected_by_gcv
    assert terms is not None
    grsq, rsq, held_out = (
        number_text(value, digits) for value in (*model.measures(terms)[-1, 2:], _held_out_rsq(model, len(terms))[0])
    )
    return [
        "",
        f'pmethod="backward" would have selected{" the same model" * (len(terms) == len(model.mars.selected))}:',
        f"    {len(terms)} terms {model.mars.used_predictors(terms).sum()} preds,  "
        f"GRSq {grsq}  RSq {rsq}  mean.oof.RSq {held_out}",
        *[f"    (mean.oof.RSq is NA because most fold models have less than {len(terms)} terms)"] * (held_out == "NA"),
    ]


def _family_text(model: "Earth") -> str:
    return f"family {model.family.family}, link {model.family.link}"


def _glm_lines(model: "Earth", digits: int) -> list[str]:
    assert model.glms and model.glm_problem
    null, null_df, deviance, df, ratio, aic, iterations, converged = model.glms.statistics.T
    ratio = signif(np.where(ratio < 1e-4, 0, ratio), max(2, digits - 4))
    columns = [signif(null, digits), null_df, signif(deviance, digits), df, ratio]
    headers = [name.rjust({"dev": 9, "devratio": 10, "AIC": 7}.get(name, 0)) for name in STATISTICS]
    if np.isnan(aic).all():
        headers[5:7] = ["iters".rjust(8)]
    else:
        columns.append(signif(aic, max(3, digits - 3)))
    limit = "" if converged.all() else f", maxit={model.glm_problem.control.maxit}"
    names = model.response_names if len(null) > 1 else [""]
    table = table_lines([*columns, iterations, converged], names, headers, max(3, digits - 1))
    return [f"GLM ({_family_text(model)}{limit}):", *table, ""]


def _glm_detail_lines(model: "Earth", digits: int) -> list[str]:
    from rflex.formatting.anova_table import wald_tests
    from rflex.formatting.coefficient_table import coefficient_table_text
    from rflex.formatting.layout import named_vector_lines
    from rflex.linear.report import QUARTILE_NAMES
    from rflex.numerics.sums import quantiles

    glms, family, lines = model.glms, model.family, []
    assert glms is not None
    residuals = np.asarray(model.get_residuals("deviance")).reshape(-1, len(glms.dispersions))
    for j, response in enumerate(model.response_names):
        title = f"GLM {response}" if len(glms.dispersions) > 1 else "GLM"
        estimates, errors = glms.coefficients[:, j], np.sqrt(glms.variances[:, j] * glms.dispersions[j])
        table, headers = wald_tests(estimates, errors, None if family.has_fixed_dispersion else glms.statistics[j, 3])
        names = map(spaced, model.selected_names)
        quartiles = format_numbers(quantiles(residuals[:, j]), digits)
        lines += [
            f"{title} deviance residuals:",
            *named_vector_lines(quartiles, QUARTILE_NAMES, 2),
        ]
        lines += ["", f"{title} coefficients ({_family_text(model)})"]
        lines += [coefficient_table_text(table, names, headers, digits, signif_stars=False), ""]
        if glms.dispersions[j] != 1:
            dispersion = number_text(glms.dispersions[j], 7)
            lines += [f"{title} dispersion parameter for {family.family} family taken to be {dispersion}", ""]
    return lines


def _validation_lines(model: "Earth") -> list[str]:
    assert model.validation is not None
    tables, is_single = model.validation.tables, len(model.problem.y) == 1
    columns: list[np.ndarray] = []
    headers = []
    for name in filter(tables.__contains__, _CV_COLUMNS):
        table = tables[name][:, -1:] if is_single else tables[name]
        pair = table[-1], _sd(table[:-1])
        columns += pair if name in ("maxerr", "deviance") else [r_round(values, 3) for values in pair]
        headers += [" " * 4 * ("deviance" not in tables) + _CV_COLUMNS[name], "sd"]
    terms, variables = (f"{sizes.mean():.2f} sd {_sd(sizes):.2f}" for sizes in model.validation.sizes())
    return [
        "",
        "Note: the cross-validation sd's below are standard deviations across folds",
        "",
        f"Cross validation:   nterms {terms}    nvars {variables}",
        "",
        *table_lines(columns, [""] if is_single else [*model.response_names, "All"], headers, 3),
    ]


def _on_newdata(model: "Earth", newdata: Any) -> tuple[float, list[str]]:
    from rflex.mars.arguments import expand_response

    frame = model.new_frame(newdata)
    if model.spec.is_xy:
        raise ValueError("summary(newdata=) needs a model with a formula, which names the response in newdata")
    response_only = model.terms.expanded._replace(args=(model.terms.expanded.args[0], Expr("number", 1.0)))
    response = model_frame(Rules("summary", na_action="na.fail"), model.call.scope, response_only, newdata).response
    assert response is not None
    y = expand_response(response.with_levels(model.response_type.levels) if response.is_factor else response)
    if model.glm_problem and model.glm_problem.is_pair:
        y = y[:1] / np.maximum(y.sum(axis=0), 1)
    fitted = model.predicted(frame, "response")
    rsq = explained(float(((y - fitted) ** 2).sum()), float(((y - y.mean(axis=1, keepdims=True)) ** 2).sum()))
    lines = [f"RSq {rsq:.3f} on newdata ({y.shape[1]} cases)"]
    if model.variance:
        lines += ["", *model.varmod.coverage_lines(frame, y[0], "newdata")]
    return rsq, lines
