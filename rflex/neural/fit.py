"""`nnet`: from its arguments to a trained network."""

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, public, warn
from rflex.columns.column import Column, ColumnType
from rflex.design.build import Rules, complete_frame, formula_or_xy, xy_frame
from rflex.design.matrix import Coding
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset, Vector
from rflex.language.call import Call, fitting_function
from rflex.language.scope import Scope
from rflex.model import state_of
from rflex.neural.classes import indicators
from rflex.neural.hessian import criterion_hessian
from rflex.neural.layout import Layout, outputs_of
from rflex.neural.model import NeuralModel, NeuralNet
from rflex.neural.network import Controls, check_size, per_weight, train, train_in_standard_units
from rflex.neural.state import NetworkRows, NetworkState, NnetState

_RULES = Rules("nnet", needs_predictors=True, takes_offset=False, keeps_data=False)
_XY_ORDER = (
    "x", "y", "weights", "size", "Wts", "mask", "linout", "entropy", "softmax", "censored", "skip", "rang", "decay",
    "maxit", "Hess", "trace", "MaxNWts", "abstol", "reltol",
)  # fmt: skip
_ZERO_OR_ONE = ColumnType("factor", ("0", "1"), categories=(0, 1))


@fitting_function("formula data weights ... subset na_action contrasts", shown_as="nnet.formula")
def nnet(
    call: Call,
    /,
    formula: str | Data | None = None,
    data: Data | None = None,
    *,
    x: Data | None = None,
    y: Data | None = None,
    weights: RowArgument | None = None,
    size: int | None = None,
    Wts: Vector | None = None,
    mask: Vector | None = None,
    linout: bool | None = None,
    entropy: bool | None = None,
    softmax: bool | None = None,
    censored: bool = False,
    skip: bool = False,
    rang: float = 0.7,
    decay: Numbers = 0,
    maxit: int = 100,
    Hess: bool = False,
    trace: bool = True,
    MaxNWts: int = 1000,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    contrasts: Options | None = None,
    n_jobs: int | None = None,
) -> NeuralNet:
    """Fit a neural network with one hidden layer. After `set_seed` its weights are R's, bit for bit.

    Parameters
    ----------
    formula, data : str and data frame, or x and y
        A factor response classifies. Inputs are not scaled, and should be of size about 1.
    x, y : matrices or data frames
        Inputs and targets, instead of a formula. `class_ind` makes targets from a factor.
    weights, subset, na_action, contrasts
        Case weights, the rows to use, what to do with missing values, and the coding of factors.
    size : int
        The number of hidden units, which may be 0 with `skip`.
    Wts, mask : vectors with an entry for each weight
        The starting weights, and which of them may change.
    linout, entropy, softmax, censored : bool
        Linear outputs with least squares; logistic outputs with the entropy; softmax outputs with the multinomial
        likelihood; the same where a 1 marks each class that a row may be in. The default is logistic least squares.
    skip : bool
        Connect the inputs to the outputs directly too.
    rang : float
        Without `Wts`, the starting weights are uniform between -rang and rang.
    decay : number, or one for each weight
        The penalty on the squared weights.
    maxit, abstol, reltol
        Stop after this many iterations, below this criterion, or at this relative gain.
    Hess : bool
        Keep the Hessian of the criterion as `Hessian`.
    trace : bool
        Print the progress.
    MaxNWts : int
        The most weights allowed. Time and memory grow with their square.
    n_jobs : int, optional
        The most threads for a large fit. The result does not depend on it.

    Returns
    -------
    NeuralNet
        The network, with R's components, such as the weights `wts` and the criterion's `value`.

    References
    ----------
    Ripley (1996), Pattern Recognition and Neural Networks.

    Venables and Ripley (2002), Modern Applied Statistics with S, fourth edition.

    Examples
    --------
    >>> set_seed(1)
    >>> fit = nnet("Species ~ .", data("iris"), size=2, decay=0.01, trace=False)
    >>> predict(fit, data("iris").loc[[1]], type="class").tolist()
    ['setosa']
    """
    if size is None:
        raise TypeError("nnet() needs size, the number of hidden units")
    n_hidden, skip = as_count(size, "size"), as_flag(skip, "skip")
    if not n_hidden and not skip:
        raise ValueError("size=0 leaves no weights to fit unless skip=True")
    spread, wants_hessian = as_number(rang, "rang", minimum=0), as_flag(Hess, "Hess")
    first, second = formula_or_xy(call, formula, data, x, y, _XY_ORDER)
    frame = complete_frame(_RULES, call.scope, first, second, weights, subset, na_action)
    assert frame.response is not None
    if frame.spec.is_xy:
        call.shown_as = "nnet.default"
        if frame.response.is_factor:
            raise TypeError("y must be numeric; for classes, pass class_ind(y) with softmax=True, or use a formula")
    coding = Coding.of(frame.spec, contrasts, intercept_column=False)
    response, loss = _response_and_loss(frame.response, linout, entropy, softmax, as_flag(censored, "censored"))
    n_outputs = _n_outputs(response, loss)
    layout = Layout(len(coding.names), n_hidden, n_outputs, skip, loss)
    controls = Controls(decay, maxit, trace, MaxNWts, abstol, reltol, n_jobs)
    check_size(layout, frame.n_rows, controls)
    start = per_weight(Wts, "Wts", layout) if Wts is not None else spread or np.zeros(layout.n_weights)
    free = None if mask is None else per_weight(mask, "mask", layout)
    inputs, targets = coding.matrix(frame), _targets(response, n_outputs)

    if loss == "linear" and Wts is None and spread and free is None and not np.any(decay):
        trained = train_in_standard_units(layout, inputs, targets, frame.weights, spread, controls)
    else:
        trained = train(layout, inputs, targets, frame.weights, start, free, controls)
    outputs = outputs_of(layout, trained.weights, len(inputs), inputs.__getitem__, n_jobs)
    hessian = None
    if wants_hessian:
        hessian = criterion_hessian(layout, trained.weights, trained.decay, inputs, targets, frame.weights)
    if maxit and (outputs[-1] == outputs[0]).all() and (outputs == outputs[0]).all() and (targets != targets[0]).any():
        warn("all fitted values are equal: the hidden units are saturated or unused; scale() the inputs")
    state = NnetState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        coding=coding,
        layout=layout,
        weights=trained.weights,
        decay=trained.decay,
        criterion=trained.value,
        converged=trained.converged,
        classes=_classes(response, layout),
        output_names=list(response.levels if response.is_factor else response.type.names),
        per_row=NetworkRows(outputs, targets - outputs),
        hessian=hessian,
    )
    return NeuralNet(state)


def used_classes(response: Column, weights: np.ndarray | None = None) -> Column:
    """A factor response without its empty levels, of which it warns. Given `weights`, those without any are empty."""
    used = (response if weights is None else response.take(np.flatnonzero(weights))).used_levels()
    if len(used) < 2:
        raise ValueError(f"two or more classes are needed, and the response {response.name!r} has only {used[0]!r}")
    if empty := [level for level in response.levels if level not in used]:
        listed = " ".join(f"‘{level}’" for level in empty)
        warn(f"groups {listed} are empty" if len(empty) > 1 else f"group {listed} is empty")
    return response.with_levels(used)


def _response_and_loss(
    response: Column, linout: bool | None, entropy: bool | None, softmax: bool | None, censored: bool
) -> tuple[Column, str]:
    given = {"linout": linout, "entropy": entropy, "softmax": softmax}
    chosen = {name for name, value in given.items() if value is not None and as_flag(value, name)}
    n_columns = response.values.shape[1] if response.values.ndim > 1 else 1
    if response.is_factor:
        # As in R, the loss follows the declared levels, even if some are empty.
        implied = "entropy" if len(response.levels) == 2 else "softmax"
        if given[implied] is not None:
            raise TypeError(
                f"a factor response with {len(response.levels)} levels implies {implied}=True; leave it out"
            )
        response = used_classes(response)
        chosen.add(implied)
        n_columns = 1 if implied == "entropy" else len(response.levels)
    if censored or "softmax" in chosen:
        if n_columns < 2:
            raise ValueError("softmax and censored need a response with two or more columns, or three or more levels")
        if not response.is_factor and response.values.min() < 0:
            raise ValueError(f"softmax needs counts or shares, but the response {response.name!r} has negative values")
        return response, "censored" if censored else "softmax"
    if {"linout", "entropy"} <= chosen:
        cause = "a factor response is fitted by entropy, which" if response.is_factor else "entropy"
        raise ValueError(f"{cause} needs logistic outputs, so it cannot go with linout=True")
    if linout is None and not response.is_factor and not 0 <= response.values.min() <= response.values.max() <= 1:
        raise ValueError(
            f"the response {response.name!r} runs from {response.values.min():g} to {response.values.max():g}, but "
            "logistic outputs stay between 0 and 1; pass linout=True for regression, or make the response a factor"
        )
    return response, "linear" if "linout" in chosen else "entropy" if "entropy" in chosen else "logistic"


def _n_outputs(response: Column, loss: str) -> int:
    if response.is_factor:
        return 1 if loss == "entropy" else len(response.levels)
    return response.values.shape[1] if response.values.ndim > 1 else 1


def _targets(response: Column, n_outputs: int) -> np.ndarray:
    if response.is_factor and n_outputs > 1:
        return indicators(response.values, n_outputs)
    return response.values.astype(np.float64, copy=False).reshape(len(response), n_outputs)


def _classes(response: Column, layout: Layout) -> ColumnType | None:
    if response.is_factor:
        return response.type
    if layout.loss == "entropy":
        return _ZERO_OR_ONE
    is_labelled = layout.loss in ("softmax", "censored") and any(response.type.names)
    return ColumnType("factor", response.type.names) if is_labelled else None


@public
def nnetHess(net: NeuralModel[NetworkState], x: Data, y: Data, weights: RowArgument | None = None) -> np.ndarray:
    """The Hessian of a network's criterion, penalty included, over all its weights.

    Parameters
    ----------
    net : a fit from `nnet`
    x, y : matrices or data frames
        The inputs, with a column for each input unit, and the targets.
    weights : vector, optional
        Case weights.

    Returns
    -------
    ndarray
        A row and a column for each weight.

    References
    ----------
    Ripley (1996), Pattern Recognition and Neural Networks.

    Examples
    --------
    >>> cars = scale(data("cars"))
    >>> fit = nnet("dist ~ speed", cars, size=1, linout=True, trace=False)
    >>> nnetHess(fit, cars["speed"], cars["dist"]).shape
    (4, 4)
    """
    state = state_of(net, NetworkState, "nnetHess", "nnet")
    frame = xy_frame(_RULES, Scope(), x, y, weights=weights)
    assert frame.response is not None
    if any(column.is_factor for column in frame.columns.values()):
        raise TypeError("x and y must be numeric: the model matrix without its intercept, and class_ind() of classes")
    input_names = [column.name for column in frame.predictors] if frame.spec.has_names else []
    inputs = _columns_in_order(frame.predictor_array(), input_names, state.coding.names)
    targets = frame.response.values.reshape(frame.n_rows, -1)
    targets = _columns_in_order(targets, list(frame.response.type.names), state.output_names)
    for name, given, needed in (("x", inputs, state.layout.n_inputs), ("y", targets, state.layout.n_outputs)):
        if given.shape[1] != needed:
            raise ValueError(f"{name} has {given.shape[1]} columns but the network needs {needed}")
    return criterion_hessian(state.layout, state.weights, state.decay, inputs, targets, frame.weights)


def _columns_in_order(matrix: np.ndarray, names: list[str], wanted: list[str]) -> np.ndarray:
    """By name if the columns have just the `wanted` names, and otherwise by position."""
    if names == wanted or sorted(names) != sorted(wanted):
        return matrix
    return matrix[:, [names.index(name) for name in wanted]]
