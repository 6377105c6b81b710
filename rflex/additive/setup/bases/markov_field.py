"""Markov random fields over regions, which penalise differences between neighbours: bs="mrf"."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rflex.additive.setup.bases.algebra import EPSILON, natural_form, numerical_rank, remap, require_size
from rflex.additive.setup.bases.knots import given_regions
from rflex.additive.setup.bases.random_effect import summarised
from rflex.additive.setup.given_numbers import read_penalty
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.levels import Indicators
from rflex.additive.smooths.spec import SmoothSpec
from rflex.columns.column import level_label
from rflex.formatting.collation import sort_key


def construct_mrf(spec: SmoothSpec, covariates: Covariates) -> Construction:
    if len(covariates) != 1 or not covariates[0].is_factor:
        raise TypeError(f"{spec.label}: bs='mrf' takes one factor of regions; use factor() on numeric codes")
    levels = covariates[0].levels
    regions = given_regions(spec) or sorted(levels, key=sort_key)
    position = {region: i for i, region in enumerate(regions)}
    if absent := [level for level in levels if level not in position]:
        raise ValueError(f"{spec.label}: the data contain the region {absent[0]!r}, which is not among its knots")
    size = len(regions)
    require_size(spec.label, size)
    k = spec.size(size, 2)
    if k > size:
        raise ValueError(f"{spec.label}: k = {k} is more than the {size} regions")
    penalty = _penalty(spec, regions, given_regions(spec) or list(levels))
    if not penalty.any():
        raise ValueError(f"{spec.label}: the penalty is zero, since xt gives no region a neighbour")
    rank = numerical_rank(penalty, EPSILON**0.8)
    positions = np.array([position[level] for level in levels], dtype=np.int32)
    components = {"bs_dim": k, "regions": tuple(regions), "polys": _polygons(spec)}
    made = Construction(
        Indicators(size, positions), [penalty], [rank], size - rank, components=components, regrids=False
    )
    if k == size:
        return summarised(made, covariates)
    # An empty region counts as one row, so that the natural form exists.
    counts = np.maximum(np.bincount(positions[covariates[0].codes], minlength=size), 1)
    change, diagonal = natural_form(np.diag(np.sqrt(counts)), int(counts.sum()), penalty, rank, unit=False)
    if k <= made.null_dim:
        raise ValueError(f"{spec.label}: k must exceed the {made.null_dim} groups of connected regions")
    remap(made, change[:, -k:])
    made.penalties, made.ranks = [np.diag(np.pad(diagonal, (0, size - rank))[-k:])], [k - made.null_dim]
    return made


def _penalty(spec: SmoothSpec, regions: list[str], listed: list[str]) -> np.ndarray:
    """In the order of `regions`. A matrix without names is in that of `listed`."""
    if (given := spec.option("penalty")) is not None:
        matrix = read_penalty(given, len(regions), f"{spec.label}: xt$penalty")
        has_names = isinstance(given, pd.DataFrame) and not isinstance(given.columns, pd.RangeIndex)
        names = [level_label(name) for name in given.columns] if has_names else listed
    else:
        neighbours = _neighbours(spec)
        names = list(neighbours)
        place = {name: i for i, name in enumerate(names)}
        matrix = np.zeros((len(names), len(names)))
        for name, others in neighbours.items():
            if unknown := [other for other in others if other not in place]:
                raise ValueError(f"{spec.label}: xt$nb gives {name!r} the neighbour {unknown[0]!r}, which is no region")
            matrix[place[name], [place[other] for other in others if other != name]] = -1
        if (uneven := np.argwhere(matrix != matrix.T)).size:
            first, second = (names[i] for i in uneven[0])
            raise ValueError(f"{spec.label}: only one of {first!r} and {second!r} has the other as a neighbour")
        matrix -= np.diag(matrix.sum(axis=1))
    if unmatched := set(names).symmetric_difference(regions):
        raise ValueError(
            f"{spec.label}: xt and the data disagree on the region {min(unmatched)!r}; "
            "to keep regions without data, list them all in knots= or use drop_unused_levels=False"
        )
    place = {name: i for i, name in enumerate(names)}
    order = [place[region] for region in regions]
    return matrix[np.ix_(order, order)]


def _polygons(spec: SmoothSpec) -> dict[str, np.ndarray] | None:
    given = spec.option("polys")
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise TypeError(f"{spec.label}: xt$polys must be a dict from each region to its vertices")
    return {level_label(name): np.array(vertices, dtype=np.float64) for name, vertices in given.items()}


def _neighbours(spec: SmoothSpec) -> dict[str, list[str]]:
    given = spec.option("nb")
    if isinstance(given, Mapping):
        names = [level_label(name) for name in given]
        by_position = dict(enumerate(names, start=1))
        listed = [np.ravel([] if others is None else others).tolist() for others in given.values()]
        # Position 0 is how R's spatial packages mark a region without neighbours.
        return {name: [by_position.get(i, i) for i in others if i != 0] for name, others in zip(names, listed)}
    polygons = _polygons(spec)
    if given is not None or polygons is None:
        raise ValueError(f"{spec.label}: bs='mrf' needs xt=list(nb=...) with a dict of neighbours, polys or penalty")
    sharing = defaultdict(set)
    for name, vertices in polygons.items():
        for vertex in vertices[np.isfinite(vertices).all(axis=1)].tolist():
            sharing[tuple(vertex)].add(name)
    found: dict[str, set[str]] = {name: set() for name in polygons}
    for group in sharing.values():
        for name in group:
            found[name] |= group
    return {name: sorted(others) for name, others in found.items()}
