"""The bases that `bs=` chooses from, and what the set-up must know of each before it is built."""

import functools
import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.product import split_covariates
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import public
from rflex.columns.column import Column
from rflex.language.expression import Expr

Columns = Mapping[Expr, Column]
Constructor = Callable[[SmoothSpec, Covariates], Construction]


@dataclass(frozen=True)
class Kind:
    """A basis of numeric covariates. `module` has its constructor, and is imported when first needed."""

    module: str

    is_of_levels = False  # whether it has a column for each level
    takes_empty_levels = False  # whether `knots=` may list levels that the data lack
    may_be_eliminated = False  # so that it need not have room for a matrix of its size squared

    def construct(self, spec: SmoothSpec, covariates: Covariates) -> Construction:
        return _constructor(self.module, spec.bs)(spec, covariates)

    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        """The columns of one copy of the term, to within the few that its constraints add or take away."""
        dim = sum(columns[expr].type.kind == "numeric" for expr in spec.covariates)
        if not dim:
            return _n_cells(spec, columns)
        defaults = self._default_sizes(spec, dim)
        sizes = spec.k if isinstance(spec.k, tuple) else (spec.k,) * len(defaults)
        return math.prod(k or defaults[0] for k in sizes)

    def _default_sizes(self, spec: SmoothSpec, dim: int) -> list[int]:
        return [(10, 30, 110)[min(dim, 3) - 1]]

    def pools_groups(self, spec: SmoothSpec) -> bool:
        """Whether it has a curve for each group, and all of them share its penalties."""
        return False

    def for_discrete_fit(self, spec: SmoothSpec, columns: Columns) -> SmoothSpec:
        return spec

    def rounded_together(self, spec: SmoothSpec, columns: Columns) -> Iterable[tuple[Expr, ...]]:
        """The groups of covariates that a discrete fit rounds as one, in R's order."""
        return [spec.covariates]


class _Registered(Kind):
    def construct(self, spec: SmoothSpec, covariates: Covariates) -> Construction:
        if spec.bs not in _REGISTERED:
            known = ", ".join(map(repr, [*_BUILT_IN, *_REGISTERED]))
            raise ValueError(f"{spec.label}: there is no basis bs={spec.bs!r}; the bases are {known}")
        return _checked(_REGISTERED[spec.bs](spec, covariates), spec, covariates)


class _OnDistinctValues(Kind):
    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        size = super().size(spec, columns)
        has_knots = any(knots is not None for knots in spec.knots)
        # The basis refuses a k above the number of values itself, and says which would do.
        return size if has_knots or size <= columns[spec.covariates[0]].values.size else 1


class _OnSphere(_OnDistinctValues):
    def _default_sizes(self, spec: SmoothSpec, dim: int) -> list[int]:
        return [50]


class _BSplines(Kind):
    def _default_sizes(self, spec: SmoothSpec, dim: int) -> list[int]:
        return [max(*super()._default_sizes(spec, dim), int(spec.order(0, 0)))]


class _Adaptive(Kind):
    def _default_sizes(self, spec: SmoothSpec, dim: int) -> list[int]:
        return [40] if dim == 1 else [15] * dim


class _RandomEffect(Kind):
    is_of_levels = may_be_eliminated = True

    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        return _n_cells(spec, columns)

    def for_discrete_fit(self, spec: SmoothSpec, columns: Columns) -> SmoothSpec:
        if spec.option("S") is not None:  # it is for the columns in the order written
            return spec
        sizes = [len(columns[expr].levels) or 1 for expr in spec.covariates]
        return _reordered(spec, _largest_last(sizes))

    def rounded_together(self, spec: SmoothSpec, columns: Columns) -> Iterable[tuple[Expr, ...]]:
        # R rounds these in the order written, and only then moves the largest to the end.
        return zip(spec.covariates)


class _MarkovField(Kind):
    is_of_levels = takes_empty_levels = True

    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        n_regions = _n_cells(spec, columns)
        return min(spec.k, n_regions) if isinstance(spec.k, int) else n_regions


class _LevelCurves(Kind):
    may_be_eliminated = True

    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        has_curve = any(columns[expr].type.kind == "numeric" for expr in spec.covariates)
        return _n_cells(spec, columns) * (super().size(spec, columns) if has_curve else 1)

    def rounded_together(self, spec: SmoothSpec, columns: Columns) -> Iterable[tuple[Expr, ...]]:
        numeric = tuple(expr for expr in spec.covariates if not columns[expr].is_factor)
        return (numeric if expr in numeric else (expr,) for expr in spec.covariates)


class _RandomCurves(_LevelCurves):
    def pools_groups(self, spec: SmoothSpec) -> bool:
        return True


class _Product(Kind):
    def size(self, spec: SmoothSpec, columns: Columns) -> int:
        return math.prod(kind_of(margin).size(margin, columns) for margin in spec.margins)

    def pools_groups(self, spec: SmoothSpec) -> bool:
        return any(kind_of(margin).is_of_levels for margin in spec.margins)


class _ProductOfRoundedMargins(_Product):
    def for_discrete_fit(self, spec: SmoothSpec, columns: Columns) -> SmoothSpec:
        order = _largest_last([margin.size(1, 1) for margin in spec.margins])
        shares = split_covariates(range(len(spec.term)), [len(margin.term) for margin in spec.margins])
        return _reordered(spec, [position for i in order for position in shares[i]])._replace(
            margins=tuple(spec.margins[i] for i in order),
            centred_margins=tuple(spec.centred_margins[i] for i in order),
        )

    def rounded_together(self, spec: SmoothSpec, columns: Columns) -> Iterable[tuple[Expr, ...]]:
        return (margin.covariates for margin in self.for_discrete_fit(spec, columns).margins)


_BUILT_IN: dict[str, Kind] = {
    **dict.fromkeys(("tp", "ts"), _OnDistinctValues("thin_plate")),
    **dict.fromkeys(("cr", "cs", "cc"), _OnDistinctValues("cubic")),
    **dict.fromkeys(("ps", "cp", "bs"), _BSplines("b_splines")),
    "ds": _OnDistinctValues("duchon"),
    "gp": _OnDistinctValues("gaussian_process"),
    "sos": _OnSphere("sphere"),
    "ad": _Adaptive("adaptive"),
    "re": _RandomEffect("random_effect"),
    "fs": _RandomCurves("factor_smooth"),
    "sz": _LevelCurves("factor_smooth"),
    "mrf": _MarkovField("markov_field"),
}
_PRODUCTS: dict[str, Kind] = {
    **dict.fromkeys(("te", "ti"), _ProductOfRoundedMargins("tensor")),
    "t2": _Product("split_tensor"),
}
_REGISTERED: dict[str, Constructor] = {}


@functools.cache
def _constructor(module: str, bs: str) -> Constructor:
    return getattr(importlib.import_module(f"{__package__}.{module}"), f"construct_{bs}")


def kind_of(spec: SmoothSpec) -> Kind:
    return (_PRODUCTS if spec.margins else _BUILT_IN).get(spec.bs) or _Registered("")


def construct(spec: SmoothSpec, covariates: Covariates) -> Construction:
    """The raw basis of a term."""
    return kind_of(spec).construct(spec, covariates)


@public
def register_basis(name: str, constructor: Constructor) -> None:
    """Make a basis of your own available as `s(x, bs=name)`, and as a margin of tensor products.

    Parameters
    ----------
    name : str
        Any name but those of the built-in bases.
    constructor : callable
        Takes the term's `SmoothSpec` and a list of its covariates, and returns a `Construction`.

    Returns
    -------
    None

    Examples
    --------
    >>> import numpy as np
    >>> from rflex.additive.smooths import Basis, Construction
    >>> class Powers(Basis):
    ...     size = 4
    ...     def evaluate(self, covariates):
    ...         return np.vander(covariates[0].values / 10, 4, increasing=True)
    >>> register_basis("cubic", lambda spec, covariates: Construction(Powers(), [np.diag([0, 0, 1, 1.0])], [2], 2))
    >>> len(coef(gam("dist ~ s(speed, bs='cubic')", data("cars"))))
    4
    """
    if not isinstance(name, str) or not callable(constructor):
        raise TypeError("register_basis() takes a name and a function of (spec, covariates)")
    if name in _BUILT_IN or name in _PRODUCTS:
        raise ValueError(f"{name!r} is a built-in basis; choose another name")
    _REGISTERED[name] = constructor


def _checked(made: object, spec: SmoothSpec, covariates: Covariates) -> Construction:
    owner = f"{spec.label}: the basis {spec.bs!r}"
    if not isinstance(made, Construction) or not isinstance(made.basis, Basis):
        raise TypeError(f"{owner} must return a Construction that holds a Basis")
    size = made.basis.size
    made.rows = np.ascontiguousarray(made.basis.evaluate(covariates), dtype=np.float64)
    made.penalties = [np.array(penalty, dtype=np.float64) for penalty in made.penalties]
    if made.rows.shape != (len(covariates[0]), size) or not np.isfinite(made.rows).all():
        raise ValueError(f"{owner} must evaluate to {size} finite numbers for each row; got {made.rows.shape}")
    for penalty in made.penalties:
        if penalty.shape != (size, size) or not penalty.any() or not np.allclose(penalty, penalty.T):
            raise ValueError(f"{owner} must have symmetric {size} x {size} penalties that are not zero")
    if len(made.ranks) != len(made.penalties) or not all(0 < rank <= size for rank in made.ranks):
        raise ValueError(f"{owner} must give a rank from 1 to {size} for each penalty")
    return made


def _n_cells(spec: SmoothSpec, columns: Columns) -> int:
    return math.prod(len(columns[expr].levels) for expr in spec.covariates if columns[expr].type.kind != "numeric")


def _largest_last(sizes: list[int]) -> list[int]:
    order, largest = list(range(len(sizes))), len(sizes) - 1 - int(np.argmax(sizes[::-1]))
    order[largest], order[-1] = order[-1], order[largest]
    return order


def _reordered(spec: SmoothSpec, positions: list[int]) -> SmoothSpec:
    moved, point = spec.on(positions), spec.pc and tuple(spec.pc[position] for position in positions)
    return moved._replace(function=spec.function, label=f"{spec.function}({','.join(moved.term)})", pc=point)
