"""One smooth's columns and penalties, outside a model."""

import sys
from dataclasses import replace

import numpy as np

from rflex.additive.smooths.smooth import Smooth
from rflex.arguments import as_flag, public, require_defaults
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.hints import Table
from rflex.language.call import Call
from rflex.language.scope import Scope


def _columns(smooth: Smooth, frame: ModelFrame) -> np.ndarray:
    from rflex.additive.smooths.columns import term_rows

    matrix = np.empty((frame.n_rows, smooth.df))
    term_rows([replace(smooth, first_para=1)], frame.columns)[0].fill(slice(None), matrix)
    return matrix


@public
def smoothCon(
    object: str,
    data: Table,
    knots: Table | None = None,
    absorb_cons: bool = False,
    scale_penalty: bool = True,
    n: None = None,
    dataX: None = None,
    null_space_penalty: bool = False,
    sparse_cons: int = 0,
    diagonal_penalty: bool = False,
    apply_by: bool = True,
    modCon: int = 0,
) -> list[Smooth]:
    """Build the basis and the penalties of one smooth term, for use in a model of your own.

    Parameters
    ----------
    object : str
        The term, such as "s(x, bs='cr')".
    data : DataFrame
        It must have no missing values in the term's variables.
    knots : dict
        Knots by covariate name.
    absorb_cons : bool
        Build the constraint into the basis, as `gam` does. Otherwise it is returned as the rows of `C`.
    scale_penalty, null_space_penalty : bool
        Scale the penalties to the columns, and add the one that `select=True` would.
    n, dataX, sparse_cons, diagonal_penalty, apply_by, modCon
        Only their defaults are implemented.

    Returns
    -------
    list of smooths
        One, or one for each level of a factor `by`. Each is like an entry of `fit.smooth`, with its columns in `X`.

    Examples
    --------
    >>> (smooth,) = smoothCon("s(speed, bs='cr', k=5)", data("cars"))
    >>> smooth.X.shape, smooth.S[0].shape, smooth.C.shape
    ((50, 5), (5, 5), (1, 5))
    """
    from rflex.additive.setup.finishing import Settings
    from rflex.additive.setup.terms import lone_term

    require_defaults(
        "smoothCon",
        n=(n, None),
        dataX=(None if dataX is None else "a table", None),
        sparse_cons=(sparse_cons, 0),
        diagonal_penalty=(diagonal_penalty, False),
        apply_by=(apply_by, True),
        modCon=(modCon, 0),
    )
    if not isinstance(object, str) or "~" in object:
        raise TypeError(f"the term must be a string such as 's(x)', with no ~; got {object!r}")
    scales, selects = as_flag(scale_penalty, "scale_penalty"), as_flag(null_space_penalty, "null_space_penalty")
    settings = Settings(scales, selects, False, False, absorbs=as_flag(absorb_cons, "absorb_cons"))
    call = Call("smoothCon", {}, Scope.of(sys._getframe(2), object))
    frame, smooths = lone_term(call, object, data, knots, settings)
    return [smooth.copy(frame_spec=frame.spec, X=_columns(smooth, frame)) for smooth in smooths]


@public
def PredictMat(object: Smooth, data: Table) -> np.ndarray:
    """A smooth's columns of the model matrix at new rows.

    Parameters
    ----------
    object : an entry of `fit.smooth`, or of the result of `smoothCon`
    data : DataFrame
        A row with a missing value gives NaN.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> PredictMat(gam("dist ~ s(speed, k=5)", data("cars")).smooth[0], {"speed": [10, 20]}).shape
    (2, 4)
    """
    if not isinstance(object, Smooth) or not isinstance(spec := object.components.get("frame_spec"), FrameSpec):
        raise TypeError(f"PredictMat() takes one smooth, such as smoothCon(...)[0]; got a {type(object).__name__}")
    whole = spec.new_frame(data, with_offset=False, only={*object.covariates, *filter(None, [object.by_variable])})
    matrix = np.full((whole.n_rows, object.df), np.nan)
    if (frame := whole.complete()).n_rows:
        matrix[slice(None) if whole.incomplete is None else ~whole.incomplete] = _columns(object, frame)
    return matrix
