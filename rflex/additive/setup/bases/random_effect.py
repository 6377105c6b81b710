"""Random effects as smooths with a ridge penalty: bs="re"."""

import math

import numpy as np

from rflex.additive.setup.bases.algebra import require_size
from rflex.additive.setup.elimination import diagonal_penalty
from rflex.additive.setup.given_numbers import read_penalty
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.levels import Indicators
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import as_count, warn


def summarised(made: Construction, covariates: Covariates) -> Construction:
    """Fill in the summaries of a basis of indicators, without its dense rows."""
    bands = made.basis.bands(covariates)
    made.column_means = (np.ones(bands.shape[0]) @ bands)[: made.basis.size] / bands.shape[0]
    made.row_norm = float(np.abs(bands.values[0, :, 0]).max())
    return made


def construct_re(spec: SmoothSpec, covariates: Covariates) -> Construction:
    if spec.id is not None:
        raise ValueError(f"{spec.label}: random effects don't work with ids")
    factors = [column for column in covariates if column.type.kind != "numeric"]
    if not factors:
        warn(f"{spec.label} has no factor, so it is one random slope; for groups, use factor({spec.term[0]})")
    size = math.prod(len(column.levels) for column in factors)
    is_given = spec.option("S") is not None
    penalties, ranks = _given_penalties(spec, size) if is_given else ([diagonal_penalty(np.ones(size))], [size])
    made = Construction(Indicators(size), penalties, ranks, 0, centred=False, components={"bs_dim": size})
    made.can_nest, made.regrids, made.is_random = False, False, True
    return summarised(made, covariates)


def _given_penalties(spec: SmoothSpec, size: int) -> tuple[list[np.ndarray], list[int]]:
    require_size(spec.label, size)
    given = spec.option("S")
    listed = list(given.values()) if isinstance(given, dict) else given if np.ndim(given[0]) == 2 else [given]
    penalties = [read_penalty(penalty, size, f"{spec.label}: each matrix in xt$S") for penalty in listed]
    if not all(penalty.any() for penalty in penalties):
        raise ValueError(f"{spec.label}: no matrix in xt$S may be zero")
    ranks = np.ravel(spec.option("rank", ())).tolist()
    if len(ranks) != len(penalties):
        raise ValueError(f"{spec.label}: xt$rank must give the rank of each matrix in xt$S")
    return penalties, [as_count(rank, f"{spec.label}: xt$rank", minimum=1, maximum=size) for rank in ranks]
