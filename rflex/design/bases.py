"""`poly`, `ns` and `bs` as functions of vectors. They are the transforms that formulas use."""

import re
from collections.abc import Mapping

import numpy as np

from rflex.arguments import as_flag, as_options, public
from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.design.transforms import TRANSFORMS, State
from rflex.formatting.labelled_array import LabelledArray, with_attributes
from rflex.formatting.named_list import NamedList
from rflex.formatting.printing import r_text
from rflex.hints import Numbers, Options, Vector


class BasisMatrix(LabelledArray):
    """The columns of a basis, with R's attributes. `predict` gives the same basis at other values."""

    _transform: str
    _state: State

    def predict(self, newdata: Numbers | None = None) -> "BasisMatrix":
        if newdata is None:
            return self
        return _evaluated(self._transform, self._state, [_column(newdata, "newdata")], self.attrs)

    def r_text(self, digits: int | None = None) -> str:
        lines = [super().r_text(digits or 7)]
        for name, value in self.attrs.items():
            tag, text = f'attr(,"{name}")', r_text(value, digits)
            lines += [tag, re.sub(r"(?m)^(?=\$|\[\[)", tag, text)]
        return "\n".join(lines)


def _column(values: object, name: str) -> Column:
    column = read_column(values if hasattr(values, "__len__") and not isinstance(values, str) else [values], name)
    if column.is_factor or not len(column):
        raise TypeError(f"{name} must be one or more numbers")
    return column


def _learnt(transform: str, data: list[Column], **options: object) -> State:
    given = {name: _column(value, name) for name, value in options.items() if value is not None}
    return TRANSFORMS[transform].learn(*data, **given)


def _evaluated(transform: str, state: State, data: list[Column], attributes: Mapping[str, object]) -> BasisMatrix:
    width = sum(column.values[:1].size for column in data)
    if state.setdefault("width", width) != width:
        raise ValueError(f"the basis is of {state['width']} variables; got {width}")
    column = TRANSFORMS[transform].apply(state, *data)
    matrix = BasisMatrix.of(column.values.reshape(len(column), -1), [None, column.type.names or ["1"]])
    matrix._transform, matrix._state = transform, state
    with_attributes(matrix, attributes)
    return matrix


@public
def poly(
    x: Vector, *others: Numbers, degree: int = 1, coefs: Options | None = None, raw: bool = False, simple: bool = False
) -> BasisMatrix:
    """Orthogonal polynomials, without the constant.

    Parameters
    ----------
    x, *others : numbers
        One or more variables. A single number after `x` is the degree.
    degree : int
    coefs : dict, optional
        The attribute of that name from an earlier basis of one variable, to evaluate that one.
    raw : bool
        Give plain powers.
    simple : bool
        Leave out the attributes.

    Returns
    -------
    A matrix with a column for each degree, which `predict` evaluates at other values.

    References
    ----------
    Kennedy and Gentle (1980), Statistical Computing, 343.

    Examples
    --------
    >>> predict(poly([1, 2, 3, 4, 5], 2), [1.5]).round(3).tolist()
    [[-0.474, 0.067]]
    """
    if len(others) == 1 and np.size(others[0]) == 1:
        degree, others = others[0], ()  # type: ignore[assignment]
    data = [_column(values, "x") for values in (x, *others)]
    state = _learnt("poly", data, degree=degree, raw=as_flag(raw, "raw") or coefs is not None)
    if coefs is not None and not raw:
        known = as_options(coefs, ("alpha", "norm2"), "coefs")
        alpha, norms = (_column(known.get(name, []), f"coefs' {name}").values for name in ("alpha", "norm2"))
        if others or data[0].values.ndim > 1 or min(len(alpha), len(norms) - 2) < state["degree"]:
            raise ValueError(f"coefs must be those of a basis of one variable, of degree {state['degree']} or more")
        state["recurrences"] = [{"alpha": dict(enumerate(alpha)), "norms2": dict(enumerate(norms[1:]))}]
    recurrences = [
        NamedList(alpha=_in_order(part["alpha"]), norm2=np.append(1, _in_order(part["norms2"])))
        for part in state["recurrences"]
    ]
    basis = _evaluated("poly", state, data, {})
    names = basis.dimnames[1] if basis.dimnames else None
    attributes: dict[str, object] = {"coefs": recurrences[0]} if len(recurrences) == 1 else {}
    attributes["degree"] = np.array([sum(map(int, name.split("."))) for name in names or ()])
    if len(recurrences) > 1:
        attributes["coefs"] = recurrences
    if not as_flag(simple, "simple"):
        with_attributes(basis, attributes | {"class": ["poly", "matrix"]})
    return basis


def _in_order(by_degree: Mapping[int, float]) -> np.ndarray:
    return np.array([by_degree[degree] for degree in sorted(by_degree)])


def _spline(transform: str, x: Vector, **options: object) -> BasisMatrix:
    data = [_column(x, "x")]
    state = _learnt(transform, data, **options)
    attributes = {"degree": state.get("degree", 3), "knots": state["inner"].copy()}
    attributes |= {"Boundary.knots": np.array([state["low"], state["high"]]), "intercept": state["intercept"]}
    return _evaluated(transform, state, data, attributes | {"class": [transform, "basis", "matrix"]})


@public
def ns(
    x: Vector,
    df: int | None = None,
    knots: Numbers | None = None,
    intercept: bool = False,
    Boundary_knots: Vector | None = None,
) -> BasisMatrix:
    """A basis of natural cubic splines, which are straight beyond the boundary knots.

    Parameters
    ----------
    x : numbers
    df : int, optional
        The number of columns. The knots are then quantiles of `x`.
    knots, Boundary_knots : numbers, optional
        The inner knots, and the two outer ones, which by default are the range of `x`.
    intercept : bool
        Let the basis span the constant.

    Returns
    -------
    A matrix with the knots in `attrs`, which `predict` evaluates at other values.

    References
    ----------
    Hastie (1992), Generalized additive models, chapter 7 of Statistical Models in S.

    Examples
    --------
    >>> ns(data("cars").speed, df=4).attrs["knots"].tolist()
    [12.0, 15.0, 19.0]
    """
    knots = None if knots is None or not np.size(knots) else knots
    return _spline("ns", x, df=df, knots=knots, intercept=intercept, Boundary_knots=Boundary_knots)


@public
def bs(
    x: Vector,
    df: int | None = None,
    knots: Numbers | None = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Vector | None = None,
) -> BasisMatrix:
    """A basis of B-splines.

    Parameters
    ----------
    x, df, knots, intercept, Boundary_knots
        As for `ns`.
    degree : int
        That of the pieces.

    Returns
    -------
    A matrix with the knots in `attrs`, which `predict` evaluates at other values.

    References
    ----------
    de Boor (1978), A Practical Guide to Splines.

    Examples
    --------
    >>> bs([1, 2, 3, 4, 5], df=4)[2].tolist()
    [0.25, 0.5, 0.25, 0.0]
    """
    knots = None if knots is None or not np.size(knots) else knots
    return _spline("bs", x, df=df, knots=knots, degree=degree, intercept=intercept, Boundary_knots=Boundary_knots)
