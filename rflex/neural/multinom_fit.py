"""`multinom`: multinomial regression as a network without hidden units."""

from numbers import Real
from typing import cast

import numpy as np

from rflex.arguments import as_flag
from rflex.columns.checks import row_label
from rflex.columns.column import ColumnType
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.general.classes import multinomial
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset, Vector
from rflex.language.call import Call, fitting_function
from rflex.neural.classes import indicators
from rflex.neural.fit import used_classes
from rflex.neural.layout import Layout, outputs_of
from rflex.neural.multinom_model import Multinom
from rflex.neural.network import Controls, Trained, check_size, per_weight, train
from rflex.neural.newton import Likelihood, all_classes, is_well_scaled
from rflex.neural.state import MultinomCases, MultinomState, NetworkRows, inputs_of
from rflex.numerics.sums import column_sums

_RULES = Rules("multinom")


@fitting_function("formula data weights subset na_action contrasts Hess summ censored model ...")
def multinom(
    call: Call,
    /,
    formula: str | int | None = None,
    data: Data | None = None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    contrasts: Options | None = None,
    Hess: bool = False,
    summ: int = 0,
    censored: bool = False,
    model: bool = False,
    Wts: Vector | None = None,
    decay: Numbers = 0,
    maxit: int = 100,
    trace: bool = True,
    MaxNWts: int = 1000,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    n_jobs: int | None = None,
    K: int | None = None,
) -> Multinom:
    """Fit a multinomial logistic regression, with the first class as the baseline.

    Without a formula it is instead mgcv's family for `gam`, as in `family=multinom(K=2)`.

    Parameters
    ----------
    formula, data : str and data frame
        The response is made a factor, unless it is a matrix of counts such as `cbind(a, b, c)`. An offset has a column
        for each class, or one for two classes.
    weights, subset, na_action, contrasts
        Case weights, the rows to use, what to do with missing values, and the coding of factors.
    Hess : bool
        Keep the Fisher information as `Hessian`. `summary` and `vcov` work without it.
    summ : int
        Only 0: rows are never merged.
    censored : bool
        A 1 in the response matrix marks each class that a row may be in.
    model : bool
        Keep the model frame as `model`.
    Wts, decay, maxit, trace, MaxNWts, abstol, reltol, n_jobs
        As in `nnet`. The starting weights are zeros. Those of the biases, the first class and an offset are fixed,
        whatever `Wts` has for them.
    K : int
        For the family alone, whose response is a class from 0 to K. `gam` then takes K formulas. The default is 1.

    Returns
    -------
    Multinom or family

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, fourth edition.

    Examples
    --------
    >>> round(multinom("am ~ wt", data("mtcars"), trace=False).deviance, 3)
    19.176
    """
    if formula is None or isinstance(formula, Real) or K is not None:
        if len(call.arguments) > 1 or not call.arguments.keys() <= {"K", "formula"}:
            raise TypeError("multinom() needs a formula such as 'y ~ x'; as a family for gam it takes K alone")
        # The signature promises a model, so that the usual call needs no narrowing of its type.
        return cast(Multinom, multinomial(*call.arguments.values()))
    if summ != 0:
        raise NotImplementedError("summ is not implemented; the fit is the same without it")
    wants_hessian, keeps_frame = as_flag(Hess, "Hess"), as_flag(model, "model")
    frame = model_frame(_RULES, call.scope, formula, data, weights=weights, subset=subset, na_action=na_action)
    frame.require_complete("multinom")
    coding = Coding.of(frame.spec, contrasts)
    if not coding.names:
        raise ValueError("the formula has neither an intercept nor predictors, so there is nothing to fit")
    assert frame.response is not None
    is_counts = frame.response.values.ndim > 1
    if as_flag(censored, "censored") and not is_counts:
        raise ValueError("censored=True needs a response matrix, with a 1 for each class that a row may be in")
    response = frame.response
    classes = _column_classes(response.type.names) if is_counts else used_classes(response.as_factor(), frame.weights)
    n_outputs = len(classes.levels) if is_counts or len(classes.levels) > 2 else 1
    n_offsets = _count_offsets(frame, n_outputs)
    loss = "censored" if censored else "softmax" if n_outputs > 1 else "entropy"
    layout = Layout(len(coding.names) + n_offsets, 0, n_outputs, True, loss)
    controls = Controls(decay, maxit, trace, MaxNWts, abstol, reltol, n_jobs)
    check_size(layout, frame.n_rows, controls)

    case_weights = np.ones(frame.n_rows) if frame.weights is None else frame.weights
    if isinstance(classes, ColumnType):
        targets, case_weights = _shares(frame, case_weights, censored)
    else:
        targets = indicators(classes.values, len(classes.levels))[:, -n_outputs:]
    start, free = _start_and_mask(layout, n_offsets)
    start = start if Wts is None else np.where(free, per_weight(Wts, "Wts", layout), start)
    inputs = inputs_of(coding, frame)
    cases = MultinomCases(inputs[:, : len(coding.names)], case_weights, frame.to_pandas() if keeps_frame else None)

    trained = train(layout, inputs, targets, case_weights, start, free, controls)
    outputs = outputs_of(layout, trained.weights, len(inputs), inputs.__getitem__, n_jobs)
    # Looser settings than the defaults ask for an early stop.
    is_strict = maxit >= 100 and abstol <= 1e-4 and reltol <= 1e-8
    if is_strict and (finished := _finish(layout, trained, cases, targets, outputs, frame.offset)):
        trained, outputs = finished, outputs_of(layout, finished.weights, len(inputs), inputs.__getitem__, n_jobs)
        if trace:
            print(f"Newton's method went on to value {trained.value:f}")
    state = MultinomState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        coding=coding,
        layout=layout,
        weights=trained.weights,
        decay=trained.decay,
        criterion=trained.value,
        converged=trained.converged,
        classes=classes if isinstance(classes, ColumnType) else classes.type,
        output_names=list(classes.levels),
        per_row=NetworkRows(outputs, targets - outputs),
        has_counts=is_counts,
        shows_hessian=wants_hessian,
        cases=cases,
    )
    return Multinom(state)


def _finish(
    layout: Layout,
    trained: Trained,
    cases: MultinomCases,
    targets: np.ndarray,
    outputs: np.ndarray,
    offset: np.ndarray | None,
) -> Trained | None:
    """The maximum, if the minimiser stopped short of it."""
    if trained.converged and is_well_scaled(cases.design, cases.weights):
        return None
    free = slice(layout.n_outputs > 1, None), slice(1, 1 + cases.design.shape[1])
    weights, decays = (layout.layers(np.full(layout.n_weights, part))[1] for part in (trained.weights, trained.decay))
    if offset is not None and layout.n_outputs == 1:
        offset = np.column_stack([np.zeros(len(offset)), offset])
    is_censored = layout.loss == "censored"
    likelihood = Likelihood(cases.design, offset, all_classes(targets), cases.weights, decays[free], is_censored)
    if likelihood.is_near_minimum(weights[free], all_classes(outputs), trained.value):
        return None
    coefficients, value, converged = likelihood.minimise()
    weights[free] = 0
    value += float(np.sum(decays * weights**2))
    if not value < trained.value:
        return None
    weights[free] = coefficients
    return trained._replace(weights=weights.ravel(), value=value, converged=bool(converged))


def _column_classes(names: tuple[str, ...]) -> ColumnType:
    if any(names):
        return ColumnType("factor", names)
    numbers = tuple(range(1, len(names) + 1))
    return ColumnType("factor", tuple(map(str, numbers)), categories=numbers)


def _count_offsets(frame: ModelFrame, n_outputs: int) -> int:
    if frame.offset is None:
        return 0
    count = frame.offset.shape[1] if frame.offset.ndim > 1 else 1
    if count != n_outputs:
        wanted = "one column for two classes" if n_outputs == 1 else f"a column for each of the {n_outputs} classes"
        raise ValueError(f"the offset must have {wanted}; got {count}")
    return count


def _shares(frame: ModelFrame, case_weights: np.ndarray, censored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Counts as shares of each row's total, which multiplies its case weight."""
    assert frame.response is not None
    counts = frame.response.values
    totals = column_sums(counts.T)
    if (counts < 0).any():
        raise ValueError(f"the response has a negative count in row {row_label(frame.rows, counts < 0)}")
    weights = case_weights * (totals > 0 if censored else totals)
    if not weights.any():
        raise ValueError("the response has no observations in any row of positive weight")
    # A row without counts has no weight, and any shares will do for it.
    shares = counts if censored else counts / np.where(totals > 0, totals, 1)[:, None]
    return np.where(totals[:, None] > 0, shares, 1 if censored else 1 / counts.shape[1]), weights


def _start_and_mask(layout: Layout, n_offsets: int) -> tuple[np.ndarray, np.ndarray]:
    """The biases and the baseline class are fixed at 0, and each offset at 1 into its own output."""
    start = np.zeros((layout.n_outputs, 1 + layout.n_inputs))
    free = np.zeros(start.shape, dtype=bool)
    end = start.shape[1] - n_offsets
    free[layout.n_outputs > 1 :, 1:end] = True
    for k in range(n_offsets):
        start[k, end + k] = 1
    return start.ravel(), free.ravel()
