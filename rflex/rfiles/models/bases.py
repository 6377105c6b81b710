"""The basis of one of mgcv's smooths, from its stored knots and matrices. None is built again from data."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from rflex.additive.setup.bases.b_splines import cyclic_basis, open_basis
from rflex.additive.setup.bases.cubic import cubic_basis
from rflex.additive.setup.bases.radial import monomial_powers, n_monomials
from rflex.additive.setup.bases.split_tensor import named_blocks
from rflex.additive.setup.bases.thin_plate import thin_plate_kernel
from rflex.additive.smooths._lanczos import MAX_DEGREE, polynomial_table
from rflex.additive.smooths.algebra import kronecker
from rflex.additive.smooths.basis import Basis
from rflex.additive.smooths.levels import Indicators, Replicated
from rflex.additive.smooths.pieces import Pieces
from rflex.additive.smooths.product import Product
from rflex.additive.smooths.radial import Kernel, Radial
from rflex.additive.smooths.sphere import SphereKernel, Spherical, unit_vectors
from rflex.columns.column import ColumnType
from rflex.rfiles.objects import RObject, require

Types = Mapping[str, ColumnType]  # of the covariates, by R's text for them
_MOST_COLUMNS = 20_000
_MOST_KNOTS = 2_000
_MOST_ORDER = 20


def basis_name(smooth: RObject) -> str:
    """Its `bs`."""
    return _kind(smooth.classes[0])[0]


def read_basis(smooth: RObject, types: Types) -> Basis:
    """With its constraint, and before `by` and side conditions."""
    basis = _constrained(_raw(smooth, types), smooth)
    return _times(basis, smooth["diagRP"]) if smooth.has("diagRP") else basis


def _is_product(smooth: RObject) -> bool:
    """A discrete fit marks other smooths as products too. Those of a curve for each level keep their usual parts."""
    return bool({"tensor.smooth", "t2.smooth"} & {*smooth.classes}) and smooth.has("margin") and not smooth.has("flev")


def _raw(smooth: RObject, types: Types) -> Basis:
    name = "tensor.smooth" if _is_product(smooth) and "t2.smooth" not in smooth.classes else smooth.classes[0]
    return _kind(name)[1](smooth, smooth["term"].strings(), types)


def _kind(name: str) -> tuple[str, Callable[[RObject, list[str], Types], Basis]]:
    if name not in _KINDS:
        raise ValueError(f"rflex has no smooth of the class {name!r}")
    return _KINDS[name]


def _times(basis: Basis, matrix: RObject) -> Basis:
    return basis.mapped(np.ascontiguousarray(matrix.numbers(basis.size, -1)))


def _constrained(basis: Basis, smooth: RObject) -> Basis:
    saved, count = smooth.attribute("qrc"), smooth.attribute("nCons")
    if not saved or saved.kind == "character" or (count and not count.integer()):
        return basis
    identity = np.eye(basis.size)
    if "qr" in saved.classes:
        places = smooth.attribute("indi").integers(-1) - 1 if smooth.attribute("indi") else np.arange(basis.size)
        packed, heads = saved["qr"].numbers(len(places), -1), saved["qraux"].numbers(-1)
        reflected = identity[:, places]
        for j, head in enumerate(heads.tolist()):
            u = np.concatenate([np.zeros(j), [head], packed[j + 1 :, j]])
            reflected -= np.outer(reflected @ u, u / head) if head else 0
        identity[:, places[: -len(heads)]] = reflected[:, len(heads) :]
        return basis.mapped(np.delete(identity, places[-len(heads) :], axis=1))
    first, *others = saved.numbers(-1).tolist()
    if "sweepDrop" in saved.classes:
        require(len(others) == basis.size - 1, "constraints")
        return basis.mapped(np.delete(identity, int(first) - 1, axis=1), np.array(others))
    if others:
        counts = [len(levels) for levels in smooth["flev"].items]
        contrasts = [np.vstack([np.eye(count - 1), -np.ones(count - 1)]) for count in counts]
        require(basis.size % math.prod(counts) == 0, "constraints")
        return basis.mapped(kronecker([*contrasts, np.eye(basis.size // math.prod(counts))]))
    return basis.mapped(np.delete(identity, int(first) - 1, axis=1) if first > 0 else np.diff(identity, axis=1))


def _require_numbers(names: list[str], types: Types, most: int = _MOST_ORDER) -> None:
    require(0 < len(names) <= most and all(types[name].kind != "factor" for name in names), "smooths' covariates")


def _order(smooth: RObject, least: int) -> int:
    order = int(smooth["p.order"].numbers(-1)[0])
    require(least <= order <= _MOST_ORDER, "smooths' orders")
    return order


def _points(saved: RObject, dim: int) -> np.ndarray:
    points = np.ascontiguousarray(saved.numbers(-1, dim).T)
    require(points.size and np.isfinite(points).all(), "knots")
    return points


def _knots(saved: RObject, least: int) -> np.ndarray:
    (knots,) = _points(saved, 1)
    require(least <= len(knots) <= _MOST_KNOTS and (np.diff(knots) >= 0).all() and knots[0] < knots[-1], "knots")
    return knots


def _powers(dim: int, order: int) -> np.ndarray:
    require(n_monomials(dim, order) < _MOST_KNOTS, "smooths' orders")
    return monomial_powers(dim, order)


def _thin_plate(smooth: RObject, names: list[str], types: Types) -> Basis:
    _require_numbers(names, types)
    dim, order = len(names), _order(smooth, 0)
    order = (dim + 1) // 2 + 1 if 2 * order <= dim else order
    knots, shift = _points(smooth["Xu"], dim), smooth["shift"].numbers(dim)
    kernel, powers, count = thin_plate_kernel(dim, order), _powers(dim, order), knots.shape[1]
    stored = smooth["UZ"].numbers(count + len(powers), -1)
    rank = stored.shape[1] - len(powers)
    require(rank > 0 and not stored[:count, rank:].any(), "thin plate weights")
    weights, basis = np.ascontiguousarray(stored[:count, :rank]), Basis()
    if dim == 1 and 2 * order - 1 <= MAX_DEGREE:
        rising = np.argsort(knots[0])
        table = polynomial_table(knots[0, rising], weights[rising] * kernel.multiple, order)
        basis = Pieces(knots[0, rising], table, float(shift[0]))
    else:
        basis = Radial(kernel, knots, shift, weights, powers)
    change = np.vstack([np.eye(rank, basis.size), stored[count:]])
    if smooth.get("drop.null").flag():
        return basis.mapped(np.ascontiguousarray(change[:, :rank]), smooth["cmX"].numbers(rank))
    return basis.mapped(change)


def _cubic(is_periodic: bool) -> Callable[[RObject, list[str], Types], Basis]:
    def read(smooth: RObject, names: list[str], types: Types) -> Basis:
        _require_numbers(names, types, 1)
        knots = _knots(smooth["xp"], 3)
        require(np.diff(knots).all(), "knots")
        return cubic_basis(knots, is_periodic)[0]

    return read


def _b_splines(degree_less_m: int, is_periodic: bool) -> Callable[[RObject, list[str], Types], Basis]:
    def read(smooth: RObject, names: list[str], types: Types) -> Basis:
        _require_numbers(names, types, 1)
        if any(smooth.has(option) and smooth[option].number() for option in ("mono", "deriv")):
            raise ValueError(f"{smooth['label'].string()} is monotonic or a derivative, which rflex's splines are not")
        degree = int(smooth["m"].numbers(-1)[0]) + degree_less_m
        require(0 <= degree <= _MOST_ORDER, "smooths' orders")
        knots = _knots(smooth["knots"], degree + 2 if is_periodic else 2 * degree + 2)
        return (cyclic_basis if is_periodic else open_basis)(knots, degree)

    return read


def _radial(smooth: RObject, dim: int, kernel: Kernel, powers: np.ndarray) -> Basis:
    knots = _points(smooth["knt"], dim)
    weights = np.ascontiguousarray(smooth["UZ"].numbers(knots.shape[1], -1))
    return Radial(kernel, knots, smooth["shift"].numbers(dim), weights, powers)


def _duchon(smooth: RObject, names: list[str], types: Types) -> Basis:
    _require_numbers(names, types)
    dim, order = len(names), _order(smooth, 1)
    power = round(2 * order + 2 * float(smooth["p.order"].numbers(2)[1]) - dim)
    require(0 < power <= 3 * _MOST_ORDER, "smooths' orders")
    return _radial(smooth, dim, Kernel(0, power, (-1.0) ** (power // 2 + 1)), _powers(dim, order))


def _gaussian_process(smooth: RObject, names: list[str], types: Types) -> Basis:
    _require_numbers(names, types)
    form, reach, power = smooth["gp.defn"].numbers(3).tolist()
    require(abs(form) in (1, 2, 3, 4, 5), "kernels")
    return _radial(smooth, len(names), Kernel(int(abs(form)), power, range=reach), _powers(len(names), 1 + (form > 0)))


def _sphere(smooth: RObject, names: list[str], types: Types) -> Basis:
    _require_numbers(names, types, 2)
    order, knots = _order(smooth, -2), unit_vectors(*_points(smooth["knt"], 2))
    require(len(names) == 2 and order <= 4, "smooths' orders")
    weights = np.ascontiguousarray(smooth["UZ"].numbers(knots.shape[1], -1))
    powers = np.eye(4, 3, -1, np.intp)[: 4 if order == -1 else 1]
    basis = Spherical(SphereKernel(0, order), knots, np.zeros(3), weights, powers)
    return basis.mapped(np.diag(smooth["xc.scale"].numbers(basis.size)))


def _random_effect(smooth: RObject, names: list[str], types: Types) -> Basis:
    size = math.prod(len(types[name].levels) or 1 for name in names)
    require(size <= _MOST_COLUMNS, "random effects")
    return Indicators(size)


def _markov_field(smooth: RObject, names: list[str], types: Types) -> Basis:
    regions = {region: i for i, region in enumerate(smooth["knots"].attribute("levels").strings())}
    require(len(names) == 1 and types[names[0]].levels and len(regions) <= _MOST_COLUMNS, "regions")
    basis = Indicators(len(regions), np.array([regions[level] for level in types[names[0]].levels], dtype=np.int32))
    return _times(basis, smooth["P"]) if smooth.has("P") else basis


def _level_curves(smooth: RObject, names: list[str], types: Types) -> Basis:
    factors, base = smooth["fterm"].strings(), smooth["base"]
    require(base["bs"].strings()[0] not in ("fs.interaction", "sz.interaction"), "smooths")
    curve = _kind(base["bs"].strings()[0])[1](smooth, [name for name in names if name not in factors], types)
    curve = _times(curve, smooth["P"]) if smooth.has("P") else curve
    listed = smooth["flev"].items if smooth["flev"].kind == "list" else [smooth["flev"]]
    require([list(types[name].levels) for name in factors] == [levels.strings() for levels in listed], "levels")
    n_copies = math.prod(map(len, listed))
    require(0 < n_copies * curve.size <= _MOST_COLUMNS, "levels")
    return Replicated(curve, [names.index(name) for name in factors], n_copies)


def covariates_of(smooth: RObject) -> list[str]:
    """In the order that the basis takes them. A discrete fit reorders the margins of a product."""
    if _is_product(smooth):
        return [name for margin in smooth["margin"].items for name in margin["term"].strings()]
    return smooth["term"].strings()


def _product(smooth: RObject, types: Types, changes: RObject, is_constrained: list[bool]) -> Product:
    margins, bases = smooth["margin"].items, []
    for i, margin in enumerate(margins):
        basis = read_basis(margin, types) if is_constrained[i : i + 1] == [True] else _raw(margin, types)
        bases.append(_times(basis, changes.items[i]) if i < len(changes) and changes.items[i] else basis)
    require(0 < math.prod(basis.size for basis in bases) <= _MOST_COLUMNS, "margins")
    return Product(bases, [len(margin["term"]) for margin in margins])


def _tensor(smooth: RObject, names: list[str], types: Types) -> Basis:
    centred = (smooth["mc"].integers(-1) == 1).tolist() if smooth.has("mc") else []
    return _product(smooth, types, smooth.get("XP"), centred)


def _split_tensor(smooth: RObject, names: list[str], types: Types) -> Basis:
    product = _product(smooth, types, smooth["P"], [])
    sizes, ranks = [basis.size for basis in product.margins], [m["rank"].integer() for m in smooth["margin"].items]
    require(all(0 < rank <= size for rank, size in zip(ranks, sizes)) and len(sizes) < 10, "margins")
    orders, columns = smooth["ord"].integers(-1) if smooth.has("ord") else None, np.arange(product.size).reshape(sizes)
    blocks = named_blocks(sizes, ranks, smooth.get("full").flag())
    chosen = [columns[parts].ravel() for name, parts in blocks if orders is None or name.count("r") in orders]
    return product.mapped(np.eye(product.size)[:, np.concatenate(chosen)])


_KINDS: dict[str, tuple[str, Callable[[RObject, list[str], Types], Basis]]] = {
    "tprs.smooth": ("tp", _thin_plate),
    "ts.smooth": ("ts", _thin_plate),
    "cr.smooth": ("cr", _cubic(False)),
    "cs.smooth": ("cs", _cubic(False)),
    "cyclic.smooth": ("cc", _cubic(True)),
    "pspline.smooth": ("ps", _b_splines(1, False)),
    "cpspline.smooth": ("cp", _b_splines(1, True)),
    "Bspline.smooth": ("bs", _b_splines(0, False)),
    "duchon.spline": ("ds", _duchon),
    "gp.smooth": ("gp", _gaussian_process),
    "sos.smooth": ("sos", _sphere),
    "random.effect": ("re", _random_effect),
    "mrf.smooth": ("mrf", _markov_field),
    "fs.interaction": ("fs", _level_curves),
    "sz.interaction": ("sz", _level_curves),
    "tensor.smooth": ("te", _tensor),
    "t2.smooth": ("t2", _split_tensor),
}
