"""One model to fit, and what a search finds for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np

from rflex.additive.fitting.criteria import Slopes
from rflex.additive.fitting.folds import Folds
from rflex.additive.fitting.grouped_basis import GroupedBasis
from rflex.additive.fitting.identify import Aliasing, identified, is_well_conditioned
from rflex.additive.fitting.neighbourhoods import Jackknife
from rflex.additive.fitting.newton import warn_if_unfinished
from rflex.additive.fitting.penalties import EPS, PenaltyBasis
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.share import Share
from rflex.additive.fitting.solution import LeastSquares, residual_sums
from rflex.additive.fitting.start import Start
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.arrow import Arrow
from rflex.additive.smooths.grouped import GroupedMatrix
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.structured import FORMED_COLUMNS, Matrix
from rflex.arguments import warn
from rflex.design.frame import ModelFrame
from rflex.families.family import Family, Likelihood
from rflex.formatting.named_list import NamedList
from rflex.language.call import Call
from rflex.numerics.memory import require_memory

P = ParamSpec("P")
Result = TypeVar("Result")

HELD_BYTES = 2**28
# A response that is this many times its range from zero is fitted about its mean.
FAR_ORIGIN = 1e5
# Spreads within this factor of each other serve equally well as a start.
ALIKE = 5.0


@dataclass
class Estimate:
    """What a search found. `gram` is X'WX with Fisher's weights, and `inverse` that of it plus the penalty.

    They, `beta` and `slopes` are in the coordinates that `transform` takes to those of the task's basis.
    """

    rows: FittedRows
    rho: np.ndarray
    beta: np.ndarray
    gram: np.ndarray
    inverse: Matrix
    scale: float
    score: float
    method: str
    optimizer: tuple[str, ...]
    transform: np.ndarray | None = None
    mgcv_conv: NamedList | None = None
    outer_info: NamedList | None = None
    slopes: Slopes | None = None  # under REML and ML
    reml_scale: float | None = None
    covariance_scale: float | None = None  # where it is not `scale`
    final_gram: np.ndarray | None = None  # where the degrees of freedom use later weights than `inverse`
    jackknife: Jackknife | None = None  # which replaces Vp under NCV
    steps: int = 1
    converged: bool = True


class Task(Share):
    """One model to fit, with its rows. `scale` is 0 if it is unknown, and `n` counts the rows of positive weight.

    What bam's fitter needs of the rows goes through `total` and `by_row`, so that a subclass may keep them elsewhere.
    """

    start: Start | None = None
    folds: Sequence[Folds] = ()
    is_held = False
    optimizer = "newton"
    origin = 0.0
    has_all_rows = True

    def __init__(
        self, call: Call, setup: Setup, family: Family, method: str, scale: float, gamma: float, control: NamedList
    ) -> None:
        frame, width = setup.frame, setup.matrix.n_columns
        self.n_dense_columns = setup.matrix.rest.n_columns if isinstance(setup.matrix, GroupedMatrix) else width
        depth = min(2 * self.n_dense_columns, width)
        if setup.matrix.n_rows < 2:
            raise ValueError("there is only one row, which is not enough to fit a model")
        require_memory(
            8 * width * depth * (12 + 3 * len(setup.penalties) * (not family.is_least_squares)), "the model's size"
        )
        self.call, self.setup, self.gamma, self.control = call, setup, gamma, control
        assert frame.response is not None
        self.label = f"the response {frame.response.name}"
        self.take_rows(frame, family)
        extent = self.total(Share.own_extent)
        if extent is None or extent.values.count < 2:
            raise ValueError("fewer than two rows have any weight, which is not enough to fit a model")
        self.extent, self.n, self.method, self.scale = extent, extent.values.count, method, scale
        low, high = extent.net.low, extent.net.high
        # Fitted about its value, a constant leaves exact zeros, and GCV needs no scale.
        self.is_constant = low == high and family.is_linear_model and method == "GCV.Cp" and setup.terms.has_intercept
        if (not self.scale or family.estimates_spread) and not self.is_constant:
            self._require_variation(family)
        elif not family.is_location and (not extent.values.reach or low == family.bounds[1]):
            self._require_events(family)
        can_shift = (
            family.is_location
            and family.is_on_response_scale
            and family.link_function.is_identity
            and setup.terms.has_intercept
            and all(penalty.columns.start for penalty in setup.fixed_penalties)  # H may penalise the intercept
        )
        if can_shift and abs(low) > FAR_ORIGIN * (high - low):
            self.origin = float(low if low == high else extent.net.mean)
            self.shift(self.origin)
        # R's starting parameters ignore the offset. That is sound unless it changes the response's spread greatly.
        is_alike = self.net is self.values or 1 / ALIKE < extent.values.width / (high - low or 1.0) < ALIKE
        self.family = family.started(self.values if is_alike else self.net)
        self.choose_basis()

    def take_rows(self, frame: ModelFrame, family: Family) -> None:
        super().__init__(frame, family)

    def total(self, make: Callable[Concatenate[Share, P], Result], *args: P.args, **named: P.kwargs) -> Result:
        """The sum over all the rows of what `make` gives for a share of them."""
        return make(self, *args, **named)

    def by_row(self, make: Callable[Concatenate[Share, P], Result], *args: P.args, **named: P.kwargs) -> Result:
        """A value for each row, which is only to be passed on to this method and to `total`."""
        return make(self, *args, **named)

    def fitted_rows(self, family: Family, make: Callable[..., FittedRows], *args: object) -> FittedRows:
        return make(self, *args)

    def saturated_likelihood(self, family: Family, unit: float = 1.0) -> Likelihood:
        return family.saturated_likelihood(
            self.counted if unit == 1 else self.counted._replace(y=self.counted.y / unit)
        )

    def _require_variation(self, family: Family) -> None:
        """With nothing but rounding to explain, every test would be one of rounding against rounding."""
        net, offset = self.extent.net, self.extent.offset
        varies = offset is not None and offset.width > 0
        if varies and not family.link_function.is_identity and net.high != 0:
            return
        if net.width <= 4 * EPS * self.extent.values.reach:
            remark = ", less the offset," * bool(varies and family.link_function.is_identity)
            raise ValueError(f"{self.label}{remark} is constant, so there is no scale to estimate")

    def _require_events(self, family: Family) -> None:
        """With every mean at the edge of its range, only a canonical link leaves the terms at rest."""
        if not family.is_canonical:
            raise ValueError(f"{self.label} is constant, so there is nothing to fit")

    @cached_property
    def null_deviance(self) -> float:
        """That of the unweighted mean, with no offset."""
        return self.total(Share.deviance_about, self.extent.y.mean)

    @cached_property
    def unit(self) -> float:
        """What stands for a deviance of 1 in R's tolerances: less, if the response or the weights are tiny."""
        if not self.family.deviance_has_units:
            return 1.0
        # Other deviances than a sum of squares have rounding errors in proportion to this.
        mean, total = np.asarray(self.extent.y.mean), self.extent.weight
        bulk = 0.0 if self.family.is_least_squares or not mean else total * mean**2 / self.family.variance(mean)
        return float(min(1.0, max(self.null_deviance, 1e-4 * bulk))) or 1.0

    @cached_property
    def theta_unit(self) -> float:
        return self.family.theta_unit(np.array([self.extent.y.mean]))

    @property
    def least_scale(self) -> float:
        """The variance of rounding errors, below which an exact fit would find them significant."""
        if self.scale or not self.family.is_least_squares:
            return 0.0
        size = max(self.origin - self.extent.net.low, self.extent.net.high - self.origin) or abs(self.origin) or 1.0
        return float(self.extent.weight / self.n * (1e-14 * size) ** 2)

    @property
    def optimizer_names(self) -> tuple[str, ...]:
        return ("efs",) if self.optimizer == "efs" else ("outer", self.optimizer)

    def run(self, fitter: Callable[["Task"], Estimate]) -> Estimate:
        found = fitter(self)
        width, rank = self.basis.forward.shape
        if rank < width:
            warn(f"the model is rank deficient: only {rank} of its {width} coefficients can be told apart")
        warn_if_unfinished(found.outer_info, found.optimizer[0] == "outer")
        if not found.converged:
            warn(f"the reweighting iteration did not converge in maxit={self.control['maxit']} steps")
        return found

    def hold(self, held: FittedRows) -> None:
        """Start afresh with the idle rows of `held` out of the likelihood."""
        self.y, self.weights, self.idle, self.is_held = held.y, held.weights, held.idle, True
        self.choose_basis()

    def choose_basis(self) -> None:
        setup = self.setup
        if isinstance(setup.matrix, GroupedMatrix):
            rest = GroupedBasis.of_rest(setup.penalties, setup.matrix)
            if rest.roots is None:
                self.plain_matrix = setup.matrix.rest
                return self._take_basis(rest, setup.matrix.rest.transformed(rest.forward))
            # The coordinates of such penalties change with the smoothing parameters.
            setup = self.setup = setup.without_elimination()
        self.basis = PenaltyBasis.of(setup.penalties, setup.links, setup.matrix.n_columns, setup.fixed_penalties)
        self.plain_matrix, self.matrix = setup.matrix, setup.matrix.transformed(self.basis.forward)

    def _take_basis(self, basis: PenaltyBasis, matrix: ModelMatrix) -> None:
        """Both are of the columns that are not eliminated."""
        self.basis, self.matrix, setup = basis, matrix, self.setup
        if isinstance(setup.matrix, GroupedMatrix):
            self.basis = GroupedBasis.around(basis, setup.penalties, setup.links, setup.matrix)
            self.matrix = setup.matrix.beside(matrix)

    def first_equations(
        self, weights: np.ndarray | None, vector: np.ndarray | None, aliasing: Aliasing
    ) -> tuple[np.ndarray, np.ndarray]:
        """X'WX and X' vector. The basis and the matrix change here if X is not of full rank, or nearly so."""
        gram, product = self.total(Share.equations, weights, vector)
        if not np.isfinite(gram.diagonal()).all():
            raise ValueError("the model's cross-products overflow; rescale the response, the weights or the predictors")
        basis = self.basis.rest if isinstance(self.basis, GroupedBasis) else self.basis
        corner = gram.corner if isinstance(gram, Arrow) else gram
        if is_well_conditioned(basis, corner):
            return gram, product
        basis, is_delicate = identified(basis, lambda null: self.total(Share.triangle, weights, null), corner, aliasing)
        width, rank = basis.forward.shape
        if corner is not gram and (not rank or (rank < width and aliasing == "drop" and len(gram) <= FORMED_COLUMNS)):
            # R's choice of the columns to drop depends on all of them.
            self.setup = self.setup.without_elimination()
            self.choose_basis()
            return self.first_equations(weights, vector, aliasing)
        if rank == 0:
            raise ValueError("every column of the model matrix is zero")
        plain = self.plain_matrix
        self._take_basis(basis, (plain.recombined if is_delicate else plain.transformed)(basis.forward))
        if is_delicate and 8 * self.matrix.n_rows * rank < HELD_BYTES:
            self.matrix = self.matrix.held()
        return self.total(Share.equations, weights, vector)

    def starting_rho(self, gram: np.ndarray) -> np.ndarray:
        return self.start.rho if self.start else self.basis.starting_point(gram)

    def starting_rows(self) -> FittedRows:
        size = self.extent.magnitude / self.n
        # R moves zeros up by 0.1, whatever the units.
        is_scaled = self.family.response_has_units(bool(self.scale)) and not 1e-2 < size < 1e4
        return self.fitted_rows(self.family, Share.rows_from_response, size * is_scaled, self.counted.y)

    def least_squares(self, response: np.ndarray, weights: np.ndarray | None, aliasing: Aliasing) -> LeastSquares:
        """The linear model of `response`, expanded about a fit of middling smoothness."""
        z = self.by_row(Share.less_offset, response)
        gram, target = self.first_equations(weights, self.by_row(_weighted, z, weights), aliasing)
        if self.errors:
            matrix, z = self.errors.whitened_matrix(self.matrix, weights), self.errors.whitened(z, weights)
            gram, target = matrix.normal_equations(None, z)
        penalty = self.basis.at(self.basis.starting_point(gram))
        reference = LeastSquares(gram, np.zeros(len(gram)), 0.0, target).solve(penalty).basis_beta
        if self.errors:
            return LeastSquares(gram, reference, *residual_sums(matrix, z - matrix.times(reference), None))
        return LeastSquares(gram, reference, *self.total(Share.residual_sums, reference, z, weights))

    def rows_at(self, beta: np.ndarray, family: Family) -> FittedRows:
        return self.fitted_rows(family, Share.own_rows_at, beta, family)


def _weighted(_: Share, values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return values if weights is None else weights * values


def known_scale(family: Family, method: str, scale: float) -> float:
    """The scale to fit at, or 0 to estimate it. As an argument, 0 asks for the family's and less for an estimate."""
    if family.is_latent and scale not in (0, 1):
        raise ValueError(f"the scale of the {family.family} family is 1; leave scale at its default")
    if not family.has_fixed_dispersion:
        return max(scale, 0.0)
    is_held, is_likelihood = not family.declares_dispersion, method.removeprefix("P-") in ("REML", "ML")
    if scale < 0 and (is_likelihood or is_held):
        raise ValueError(
            f"{method} cannot estimate the scale of the {family.family} family; use quasibinomial or quasipoisson"
        )
    if scale not in (0, 1) and (is_held or (is_likelihood and not family.needs_likelihood)):
        warn(f"scale is ignored, as in R: under {method} that of the {family.family} family is 1")
        return 1.0
    return 1.0 if scale == 0 else max(scale, 0.0)
