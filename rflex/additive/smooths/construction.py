"""What the constructor of a basis returns."""

from dataclasses import dataclass, field

import numpy as np

from rflex.additive.smooths.basis import Basis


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
    components: dict[str, object] = field(default_factory=dict)  # further components of fit.smooth[i]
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
    is_split: bool = False
    has_random_curves: bool = False
    penalty_scale: float | None = None  # R's S.scale of a lone penalty, if the columns are no longer R's
