"""The table of bases that `bs=` chooses from."""

import importlib

import numpy as np

from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.construction import REGISTERED, Construction
from rflex.additive.smooths.spec import SmoothSpec

_BUILT_IN = {
    "tp": "thin_plate", "ts": "thin_plate", "cr": "cubic", "cs": "cubic", "cc": "cubic", "ps": "b_splines",
    "cp": "b_splines", "bs": "b_splines", "ds": "duchon", "gp": "gaussian_process", "ad": "adaptive",
    "re": "random_effect", "fs": "factor_smooth", "sz": "factor_smooth", "mrf": "markov_field",
}  # fmt: skip
_PRODUCTS = {"te": "tensor", "ti": "tensor", "t2": "split_tensor"}


def construct(spec: SmoothSpec, covariates: Covariates) -> Construction:
    """The raw basis of a term, by its `bs`."""
    if module := (_PRODUCTS if spec.margins else _BUILT_IN).get(spec.bs):
        return getattr(importlib.import_module(f"{__package__}.{module}"), f"construct_{spec.bs}")(spec, covariates)
    if spec.bs not in REGISTERED:
        known = ", ".join(map(repr, [*_BUILT_IN, *REGISTERED]))
        raise ValueError(f"{spec.label}: there is no basis bs={spec.bs!r}; the bases are {known}")
    return _checked(REGISTERED[spec.bs](spec, covariates), spec, covariates)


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


def numeric_values(spec: SmoothSpec, covariates: Covariates, most: int | None = None) -> list[np.ndarray]:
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
