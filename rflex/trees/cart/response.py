"""Chooses the method, and reads the response, the offset and `parms` for it."""

from collections.abc import Mapping

import numpy as np

from rflex.arguments import as_number, match_choice, refuse_unknown, warn
from rflex.columns.checks import row_label
from rflex.columns.column import Column
from rflex.columns.labelled import in_label_order
from rflex.design.frame import ModelFrame
from rflex.hints import Options
from rflex.language.expression import function_name
from rflex.numerics._elementary import elementary
from rflex.numerics.memory import require_memory
from rflex.numerics.sums import quantiles, r_cumsum, r_sum
from rflex.trees.cart.methods.classes import Classes
from rflex.trees.cart.methods.means import Means
from rflex.trees.cart.methods.method import Method
from rflex.trees.cart.methods.rates import Hazards, Rates
from rflex.trees.cart.methods.scoring import Observed

METHODS = ("anova", "poisson", "class", "exp")
MOST_INTERVALS = 1000


def read_response(frame: ModelFrame, method: str | None, parms: Options | None) -> tuple[Method, Observed]:
    column = frame.response
    assert column is not None
    extras = (("weights", frame.weights), ("the offset", frame.offset))
    for checked in [column] + [Column(values, name=name) for name, values in extras if values is not None]:
        if np.count_nonzero(missing := checked.missing()):
            raise ValueError(f"{checked.name} must not be missing, as it is in row {row_label(frame.rows, missing)}")
    if column.values.ndim > 1 and column.values.shape[1] == 1:
        column = Column(column.values.ravel(), name=column.name)
    is_survival = column.type.names == ("time", "status") and function_name(frame.terms.variables[0].expr) != "cbind"
    if method is None:
        method = "class" if column.is_factor else "anova" if column.values.ndim == 1 else "poisson"
        method = "exp" if is_survival else method
    elif isinstance(method, Mapping | list):
        raise NotImplementedError(f"user-written split functions are not available; method is one of {METHODS}")
    method = match_choice(method, METHODS, "method")
    if method == "class":
        return _class_response(frame, column, parms)
    if column.is_factor:
        raise ValueError(f"method={method!r} needs numbers, but {column.name!r} is a factor; use method='class'")
    if method == "anova":
        if column.values.ndim > 1:
            raise ValueError(f"method='anova' needs one response, but {column.name!r} has several columns")
        if parms is not None and np.size(list(parms) if isinstance(parms, Mapping) else parms):
            warn("parms has no effect with method='anova'; for a classification tree, pass method='class'")
        return Means(), Observed(column.values - (0.0 if frame.offset is None else frame.offset), _own(frame.weights))
    if method == "exp" and not is_survival:
        raise ValueError("method='exp' needs a survival response, such as Surv(time, status)")
    return _rate_response(frame, column, method, parms)


def _own(weights: np.ndarray | None) -> np.ndarray | None:
    return None if weights is None else weights.copy()


def _options(parms: Options | None, known: tuple[str, ...]) -> Options:
    """Names may be shortened, as in R."""
    if parms is None:
        return {}
    if not isinstance(parms, Mapping):
        raise TypeError(f"parms must be a dict with any of {', '.join(map(repr, known))}")
    options = {next((name for name in known if key and name.startswith(str(key))), key): v for key, v in parms.items()}
    refuse_unknown(options, known, "parms")
    return {name: value for name, value in options.items() if value is not None}


def _numbered_choice(value: int | str, choices: tuple[str, str], name: str) -> int:
    """A fit stores the choice as 1 or 2, and its `parms` can be passed on."""
    return int(value) if value in (1, 2) else choices.index(match_choice(value, choices, name)) + 1


def _class_response(frame: ModelFrame, column: Column, parms: Options | None) -> tuple[Method, Observed]:
    if frame.offset is not None:
        raise ValueError("a classification tree cannot use an offset")
    factor = column.as_factor()
    codes = factor.values.copy()
    counts = np.bincount(codes)
    class_weights, n_classes = counts.astype(float), len(counts)
    if np.count_nonzero(counts) < 2:
        raise ValueError(
            f"a classification tree needs two classes, but {column.name!r} has only {factor.levels[codes[0]]!r}"
        )
    if frame.weights is not None:
        by_class = np.split(frame.weights[np.argsort(codes, kind="stable")], np.cumsum(counts)[:-1])
        class_weights = np.array([r_sum(weights) for weights in by_class])
        if ((class_weights > 0) & (class_weights < 1)).any():
            warn("a class has a total weight below 1, for which R's probabilities are wrong; these are the right ones")
    options, classes = _options(parms, ("prior", "loss", "split")), factor.levels[:n_classes]
    chosen = Classes(
        response_type=factor.type,
        class_weights=class_weights,
        prior=_prior(options["prior"], classes) if "prior" in options else class_weights / r_sum(class_weights),
        loss=_loss(options["loss"], classes) if "loss" in options else _unit_loss(n_classes),
        impurity=_numbered_choice(options.get("split", 1), ("gini", "information"), "split"),
    )
    return chosen, Observed(codes, _own(frame.weights))


def _numbers(values: object, name: str) -> np.ndarray:
    try:
        numbers = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise TypeError(f"{name} must hold numbers") from None
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise ValueError(f"{name} must hold finite numbers, none of them negative")
    return numbers


def _prior(given: object, classes: tuple[str, ...]) -> np.ndarray:
    prior = _numbers(in_label_order(given, classes, "prior"), "prior").ravel()
    if len(prior) != len(classes):
        raise ValueError(f"prior has {len(prior)} values, but there are {len(classes)} classes")
    if abs(prior.sum() - 1) > 1e-8:
        raise ValueError(f"prior must sum to 1, not {prior.sum():.10g}")
    return prior


def _unit_loss(n_classes: int) -> np.ndarray:
    require_memory(16 * n_classes**2, f"the loss matrix of {n_classes:,} classes")
    loss = np.ones((n_classes, n_classes))
    loss.flat[:: n_classes + 1] = 0
    return loss


def _loss(given: object, classes: tuple[str, ...]) -> np.ndarray:
    loss, n_classes = _numbers(in_label_order(given, classes, "loss"), "loss"), len(classes)
    if loss.shape not in ((n_classes, n_classes), (n_classes**2,)):
        raise ValueError(f"loss must be a {n_classes} by {n_classes} matrix, with a row for each true class")
    loss = loss if loss.ndim == 2 else loss.reshape(n_classes, n_classes).T.copy()
    if loss.diagonal().any() or not loss.any(axis=1).all():
        raise ValueError("loss must have zeros on its diagonal, and no row of zeros only")
    return loss


def _rate_response(frame: ModelFrame, column: Column, method: str, parms: Options | None) -> tuple[Method, Observed]:
    values = column.values
    if values.ndim > 1 and values.shape[1] != 2:
        raise ValueError(f"the response must be counts or cbind(time, counts), but it has {values.shape[1]} columns")
    exposure, events = (np.ones(len(values)), values.copy()) if values.ndim == 1 else values.T.copy()
    if (wrong := exposure <= 0).any():
        raise ValueError(f"observation time must be > 0, and is not in row {row_label(frame.rows, wrong)}")
    if (wrong := events < 0).any():
        raise ValueError(f"the number of events must be >= 0, and is not in row {row_label(frame.rows, wrong)}")
    if not (events if frame.weights is None else events * frame.weights).any():
        raise ValueError(f"the response {column.name!r} has no events")
    if method == "exp":
        exposure = _cumulative_hazard(exposure, events, frame.weights)
    if frame.offset is not None:
        exposure = exposure * elementary("exp", frame.offset)
        if (wrong := (exposure == 0) | np.isinf(exposure)).any():
            raise ValueError(f"exp(offset) is 0 or infinite in row {row_label(frame.rows, wrong)}; take its logarithm")
    options = _options(parms, ("method", "shrink"))
    scale = _numbered_choice(options.get("method", 1), ("deviance", "sqrt"), "the method in parms")
    shrink = as_number(options.get("shrink", 2 - scale), "shrink", minimum=0)
    return (Hazards if method == "exp" else Rates)(shrink, scale), Observed(events, _own(frame.weights), exposure)


def _cumulative_hazard(times: np.ndarray, events: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each time on the scale where the hazard of all rows with weight is 1."""
    counted = slice(None) if weights is None else weights > 0
    knots, hazard = _hazard_curve(times[counted], events[counted])
    interval = np.minimum(np.searchsorted(knots, times), len(knots) - 1) - 1
    between = hazard[interval] + np.diff(hazard)[interval] * ((times - knots[interval]) / np.diff(knots)[interval])
    return np.where(times == knots[interval + 1], hazard[interval + 1], between)


def _hazard_curve(times: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times between which the hazard is taken as constant, and the cumulative hazard at each."""
    deaths = np.unique(times[events == 1])
    low, high = quantiles(deaths, (0.25, 0.75), is_sorted=True)
    if (np.diff(deaths) <= (least_gap := np.finfo(float).eps * (high - low))).any():
        apart = [deaths[0]]
        for time in deaths[1:]:
            apart += [time] * bool(time - apart[-1] > least_gap)
        deaths = np.array(apart)
    if len(deaths) > MOST_INTERVALS:
        deaths = quantiles(deaths, np.arange(MOST_INTERVALS + 1) / MOST_INTERVALS, is_sorted=True)
    knots = np.concatenate([[0], deaths[:-1], [times.max()]])
    lengths, interval = np.diff(knots), np.searchsorted(knots, times) - 1
    within, counts = times - knots[interval], np.bincount(interval, minlength=len(lengths))
    grouped, stops = within[np.argsort(interval.astype(np.int16), kind="stable")], np.cumsum(counts)
    partial = [r_sum(grouped[stop - count : stop]) for stop, count in zip(stops.tolist(), counts.tolist())]
    at_risk = lengths * (len(times) - stops) + partial
    return knots, r_cumsum(np.append(0, np.bincount(interval, events, len(lengths)) / at_risk * lengths))
