"""What a basis provides, and the table of bases that `bs=` chooses from."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.arguments import public
from rflex.columns.column import Column

if TYPE_CHECKING:
    from rflex.additive.smooths.spec import SmoothSpec

Covariates = Sequence[Column]


class Basis:
    """Functions of a smooth's covariates. A subclass has a `size` and defines `evaluate`; the rest only adds speed.

    A basis is kept in the fitted model, so it should hold plain data.
    """

    size: int

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        """A row of `size` values for each row of the covariates."""
        raise NotImplementedError(f"{type(self).__name__} must define evaluate(covariates)")

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        """`evaluate(covariates) @ matrix`, for a matrix or a vector."""
        return self.evaluate(covariates) @ matrix

    def mapped(self, matrix: np.ndarray, offset: np.ndarray | None = None) -> "Basis":
        """The basis whose rows are these times `matrix`, less `offset`."""
        return Mapped(self, matrix, offset)

    @property
    def n_bands(self) -> int:
        return -(-self.size // WIDTH)

    @property
    def band_size(self) -> int:
        """The number of columns of `bands`."""
        return self.n_bands * WIDTH

    def bands(self, covariates: Covariates) -> Bands:
        """The rows in a form that leaves out zeros: `evaluate` is `bands` times `band_map`."""
        return Bands.of_runs(self.evaluate(covariates))

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        """The matrix that turns `bands` into the basis, or into the basis times `matrix`."""
        if matrix is None:
            return np.eye(self.band_size, self.size)
        return np.concatenate([matrix, np.zeros((self.band_size - self.size, *matrix.shape[1:]))])

    def band_constant(self) -> np.ndarray | None:
        """The combination of the columns of `bands` that is 1 everywhere, if one is known."""
        return None

    @property
    def is_local(self) -> bool:
        """Whether `bands` is cheaper than the dense rows."""
        return False

    @property
    def is_costly(self) -> bool:
        """Whether a row takes so long that bam should keep it between passes."""
        return False


class LocalBasis(Basis):
    """A basis that defines `bands`, and gets its dense rows from them."""

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return self.bands(covariates) @ self.band_map()

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        return self.bands(covariates) @ self.band_map(matrix)

    @property
    def is_local(self) -> bool:
        return True


@dataclass(eq=False)
class Mapped(Basis):
    """Another basis times a matrix, less a row: a constraint, or a change of parametrisation."""

    inner: Basis
    matrix: np.ndarray
    offset: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.size = self.matrix.shape[1]

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        rows = self.inner.times(covariates, self.matrix)
        return rows if self.offset is None else rows - self.offset

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        rows = self.inner.times(covariates, self.matrix @ matrix)
        return rows if self.offset is None else rows - self.offset @ matrix

    def mapped(self, matrix: np.ndarray, offset: np.ndarray | None = None) -> Basis:
        if self.offset is not None:
            offset = self.offset @ matrix + (0 if offset is None else offset)
        return Mapped(self.inner, self.matrix @ matrix, offset)

    @property
    def is_local(self) -> bool:
        return self.inner.is_local and (self.offset is None or self.inner.band_constant() is not None)

    @property
    def is_costly(self) -> bool:
        return self.inner.is_costly

    @property
    def n_bands(self) -> int:
        return self.inner.n_bands if self.is_local else super().n_bands

    @property
    def band_size(self) -> int:
        return self.inner.band_size if self.is_local else super().band_size

    def bands(self, covariates: Covariates) -> Bands:
        return self.inner.bands(covariates) if self.is_local else super().bands(covariates)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        if not self.is_local:
            return super().band_map(matrix)
        whole = self.inner.band_map(self.matrix)
        if self.offset is not None and (constant := self.inner.band_constant()) is not None:
            whole = whole - np.outer(constant, self.offset)
        return whole if matrix is None else whole @ matrix

    def band_constant(self) -> np.ndarray | None:
        return self.inner.band_constant() if self.is_local else None


@dataclass(eq=False)
class Construction:
    """A basis with its penalties, before any scaling or constraint.

    Only the first four fields are needed. `ranks` has one entry for each penalty, and `null_dim` is the dimension of
    the functions that no penalty touches.
    """

    basis: Basis
    penalties: list[np.ndarray]
    ranks: list[int]
    null_dim: int
    centred: bool = True  # whether the term must sum to zero, to be identifiable beside the intercept
    components: dict[str, Any] = field(default_factory=dict)  # further components of fit.smooth[i]
    rows: np.ndarray | None = None  # the basis at the covariates, where it is at hand
    column_means: np.ndarray | None = None  # of those rows
    row_norm: float | None = None  # their largest sum of magnitudes
    restriction: np.ndarray | None = None  # columns that span the permitted coefficients
    fitting_constraint: np.ndarray | None = None  # used in place of centring while the model is fitted
    penalty_names: list[str] | None = None
    label: str | None = None  # in place of the term's own
    can_nest: bool = True  # whether it takes part in side conditions
    can_be_margin: bool = True
    regrids: bool = True  # whether a margin is re-expressed by its values on a grid
    is_random: bool = False
    penalty_scale: float | None = None  # R's S.scale of a lone penalty, if the columns are no longer R's


Constructor = Callable[["SmoothSpec", Covariates], Construction]

_BUILT_IN = {
    "tp": "thin_plate", "ts": "thin_plate", "cr": "cubic", "cs": "cubic", "cc": "cubic", "ps": "b_splines",
    "cp": "b_splines", "bs": "b_splines", "ds": "duchon", "gp": "gaussian_process", "ad": "adaptive",
    "re": "random_effect", "fs": "factor_smooth", "sz": "factor_smooth", "mrf": "markov_field",
}  # fmt: skip
_PRODUCTS = {"te": "tensor", "ti": "tensor", "t2": "split_tensor"}
_REGISTERED: dict[str, Constructor] = {}


@public
def register_basis(name: str, constructor: Constructor) -> None:
    """Make a basis of your own available as `s(x, bs=name)`, and as a margin of tensor products.

    Parameters
    ----------
    name : str
        Any name but those of the built-in bases.
    constructor : callable
        Takes the term's `SmoothSpec` and a list of its covariates, and returns a `Construction`.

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


def construct(spec: "SmoothSpec", covariates: Covariates) -> Construction:
    """The raw basis of a term, by its `bs`."""
    if module := (_PRODUCTS if spec.margins else _BUILT_IN).get(spec.bs):
        return getattr(importlib.import_module(f"{__package__}.{module}"), f"construct_{spec.bs}")(spec, covariates)
    if spec.bs not in _REGISTERED:
        known = ", ".join(map(repr, [*_BUILT_IN, *_REGISTERED]))
        raise ValueError(f"{spec.label}: there is no basis bs={spec.bs!r}; the bases are {known}")
    return _checked(_REGISTERED[spec.bs](spec, covariates), spec, covariates)


def _checked(made: Any, spec: "SmoothSpec", covariates: Covariates) -> Construction:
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


def numeric_values(spec: "SmoothSpec", covariates: Covariates, most: int | None = None) -> list[np.ndarray]:
    """The covariates of a basis that takes only numbers, and at most `most` of them."""
    for name, column in zip(spec.term, covariates):
        if column.type.kind != "numeric":
            kind = "a factor" if column.is_factor else "logical"
            raise TypeError(
                f"{spec.label}: {name!r} is {kind}, and bs={spec.bs!r} smooths numbers; make it a plain term, "
                "or use bs='re', bs='fs' or by="
            )
    if most is not None and len(covariates) > most:
        raise ValueError(f"{spec.label}: bs={spec.bs!r} takes at most {most} covariate{'s' * (most > 1)}; use te()")
    return [column.values for column in covariates]
