"""Reads the calls s(), te(), ti() and t2() of a formula."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, warn
from rflex.columns.column import Column
from rflex.design.evaluate import evaluate_argument
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, match_arguments, names_in
from rflex.language.scope import Scope

PARAMETERS = {
    "s": ("...", "k", "fx", "bs", "m", "by", "xt", "id", "sp", "pc"),
    "te": ("...", "k", "bs", "m", "d", "by", "fx", "np", "xt", "id", "sp", "pc"),
    "ti": ("...", "k", "bs", "m", "d", "by", "fx", "np", "xt", "id", "sp", "mc", "pc"),
    "t2": ("...", "k", "bs", "m", "d", "by", "xt", "id", "sp", "full", "ord", "pc"),
}
_FORMULA_OPERATORS = frozenset({"+", "-", "*", "/", "^", ":"})
Item = TypeVar("Item")
_ABSENT = (Expr("constant", "NA"), Expr("constant", "NULL"))


class SmoothSpec(NamedTuple):
    """One smooth term, or one margin of a tensor product, as it was written.

    `k` is None for the basis's default. `m` holds the numbers given, with nan for NA. `knots` holds what `knots=`
    gives for each covariate, or None.
    """

    label: str
    covariates: tuple[Expr, ...]
    term: tuple[str, ...]
    bs: str = "tp"
    k: int | tuple[int | None, ...] | None = None
    m: tuple[float, ...] = ()
    xt: object = None
    fx: bool = False
    knots: tuple[Any, ...] = ()
    function: str = "s"
    by: Expr | None = None
    id: str | None = None
    sp: tuple[float, ...] | None = None
    pc: tuple[object, ...] | None = None
    margins: tuple["SmoothSpec", ...] = ()
    on_grid: bool = True  # R's np
    centred_margins: tuple[bool, ...] = ()  # R's mc
    full: bool = False
    orders: tuple[int, ...] | None = None  # R's ord
    has_rounded_k: bool = False

    def order(self, position: int, default: float) -> float:
        """One entry of `m`."""
        return default if position >= len(self.m) or math.isnan(self.m[position]) else self.m[position]

    def option(self, name: str, default: object = None) -> Any:
        """One entry of `xt`, by its name in R."""
        if not isinstance(self.xt, Mapping):
            return default
        return self.xt.get(name, self.xt.get(name.replace(".", "_"), default))

    def size(self, default: int, minimum: int) -> int:
        """`k`, raised to the least that the basis allows."""
        if isinstance(self.k, tuple):
            raise ValueError(f"{self.label}: k must be one number for bs={self.bs!r}; te() takes one for each margin")
        if self.k is not None and self.k < minimum:
            warn(f"{self.label}: basis dimension, k, increased to minimum possible, {minimum}")
        return max(default if self.k is None else self.k, minimum)

    def on(self, positions: list[int], **changes: Any) -> "SmoothSpec":
        """A plain smooth of some of the covariates."""
        covariates, term = tuple(self.covariates[i] for i in positions), tuple(self.term[i] for i in positions)
        knots = tuple(self.knots[i] for i in positions) if self.knots else ()
        return self._replace(function="s", margins=(), knots=knots, covariates=covariates, term=term, **changes)

    def with_knots(self, knots: Mapping[str, object]) -> "SmoothSpec":
        names = [expr.value if expr.kind == "name" else text for expr, text in zip(self.covariates, self.term)]
        margins = tuple(margin.with_knots(knots) for margin in self.margins)
        return self._replace(knots=tuple(knots.get(name) for name in names), margins=margins)


def numeric_values(spec: SmoothSpec, covariates: Sequence[Column], most: int | None = None) -> list[np.ndarray]:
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


@functools.lru_cache(maxsize=256)
def variables_of(call: Expr) -> tuple[Expr, ...]:
    """The covariates of a smooth term, and then its `by` variable."""
    covariates, named = _split(call)
    return (*covariates, named["by"]) if "by" in named else covariates


def read_smooth(call: Expr, scope: Scope) -> SmoothSpec:
    """The term's arguments, which are looked up among the caller's variables and not in the data."""
    spec = _read_literal(call) or _read(call, scope)
    if spec.has_rounded_k:
        warn(f"{spec.label}: argument k should be integer and has been rounded")
    return spec


@functools.lru_cache(maxsize=256)
def _read_literal(call: Expr) -> SmoothSpec | None:
    """The term, if it is the same for every caller."""
    arguments = {name: arg for name, arg in _split(call)[1].items() if name != "by"}
    if any(any(names_in(arg)) for arg in arguments.values()):
        return None
    try:
        return _read(call, Scope())
    except ValueError:  # it may call one of the caller's functions
        return None


def _split(call: Expr) -> tuple[tuple[Expr, ...], dict[str, Expr]]:
    function = function_name(call) or ""
    if unsuited := {"df", "spar"}.intersection(call.keywords):
        raise TypeError(
            f"{deparse(call)}: {function}() has no argument {unsuited.pop()!r} in gam(); set the size of the basis "
            "with k=, or use backfit() for the s() of R's gam package"
        )
    named, covariates = match_arguments(call, PARAMETERS[function])
    if not covariates:
        raise ValueError(f"{deparse(call)} has no covariate")
    for covariate in covariates:
        bare = covariate.args[0] if covariate.kind == "group" else covariate
        if bare.kind in ("number", "integer", "string", "constant"):
            raise ValueError(
                f"{deparse(call)}: {deparse(bare)} is no covariate; name the arguments, as in k=4, "
                "or use backfit() for the s() of R's gam package"
            )
        if bare.kind in ("chain", "prefix") and _FORMULA_OPERATORS.intersection(bare.value):
            raise ValueError(
                f"{deparse(call)}: write I({deparse(bare)}) for arithmetic, or separate several covariates by commas"
            )
    if len(set(covariates)) < len(covariates):
        raise ValueError(f"{deparse(call)}: repeated variables as arguments of a smooth are not permitted")
    return tuple(covariates), {name: arg for name, arg in named.items() if arg not in _ABSENT}


def _read(call: Expr, scope: Scope) -> SmoothSpec:
    function = function_name(call) or ""
    covariates, named = _split(call)
    term = tuple(deparse(covariate) for covariate in covariates)
    label = f"{function}({','.join(term)})"
    by = named.pop("by", None)
    try:
        given = {name: evaluate_argument(arg, scope) for name, arg in named.items()}
        given = {name: value for name, value in given.items() if value is not None}
        spec = _with_shared(SmoothSpec(label, covariates, term, function=function, by=by, xt=given.get("xt")), given)
        return _plain(spec, given) if function == "s" else _tensor(spec, given)
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{label}: {error}") from None


def _listed(value: Any) -> list[object]:
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if isinstance(value, list | tuple) or np.ndim(value) else [value]


def _numbers(value: object, name: str) -> tuple[float, ...]:
    return tuple(math.nan if _is_na(item) else as_number(item, name) for item in _listed(value))


def _is_na(item: object) -> bool:
    return item is None or (isinstance(item, float) and math.isnan(item))


def _with_shared(spec: SmoothSpec, given: dict[str, object]) -> SmoothSpec:
    """Add the arguments that all four functions take."""
    return spec._replace(
        has_rounded_k=any(size % 1 > 0 for size in _numbers(given.get("k", ()), "k")),
        id=_id(given["id"]) if "id" in given else None,
        sp=tuple(as_number(item, "sp") for item in _listed(given["sp"])) if "sp" in given else None,
        pc=_point(given["pc"], spec.term) if "pc" in given else None,
    )


def _id(given: object) -> str:
    first, *others = _listed(given)
    if others:
        raise ValueError(f"id must be a single label; got {given!r}")
    return str(first)


def _point(given: object, term: tuple[str, ...]) -> tuple[object, ...]:
    if isinstance(given, Mapping) and set(given) == set(term):
        given = [given[name] for name in term]
    point = tuple(_listed(given))
    if len(point) != len(term) or any(np.asarray(value).ndim for value in point):
        raise ValueError(f"pc must give one value for each of the {len(term)} covariates")
    return point


def _basis_sizes(value: object) -> list[int | None]:
    return [round(size) if size >= 0 else None for size in _numbers(value, "k")]


def _basis_name(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"bs must be the name of a basis, such as 'cr'; got {value!r}")
    return value


def _plain(spec: SmoothSpec, given: dict[str, object]) -> SmoothSpec:
    sizes = _basis_sizes(given.get("k", -1))
    return spec._replace(
        bs=_basis_name(given.get("bs", "tp")),
        k=sizes[0] if len(sizes) == 1 else tuple(sizes),
        m=_numbers(given.get("m", ()), "m"),
        fx=as_flag(given.get("fx", False), "fx"),
    )


def _tensor(spec: SmoothSpec, given: dict[str, object]) -> SmoothSpec:
    dims = [as_count(dim, "d", minimum=1) for dim in _listed(given.get("d", [1] * len(spec.term)))]
    if sum(dims) != len(spec.term):
        raise ValueError(f"d must add up to the number of covariates, {len(spec.term)}; got {dims}")

    def per_margin(name: str, values: list[Item]) -> list[Item]:
        if len(values) not in (1, len(dims)):
            raise ValueError(f"{name} must have one value, or one for each of the {len(dims)} margins")
        return values * len(dims) if len(values) == 1 else values

    sizes = per_margin("k", _basis_sizes(given.get("k", -1)))
    if any(size is not None and size < 3 for size in sizes):
        raise ValueError(f"k must be at least 3 for every margin; got {given['k']}")
    bases = per_margin("bs", [_basis_name(name) for name in _listed(given.get("bs", "cr"))])
    orders = per_margin("m", [_numbers(order, "m") for order in _listed(given.get("m", math.nan))])
    fixed = per_margin("fx", [as_flag(flag, "fx") for flag in _listed(given.get("fx", False))])
    extras = per_margin("xt", list(spec.xt) if isinstance(spec.xt, list | tuple) else [spec.xt])
    margins, first = [], 0
    for dim, size, bs, m, fx, xt in zip(dims, sizes, bases, orders, fixed, extras):
        bs = "tp" if dim > 1 and bs in ("cr", "cs", "ps", "cp") else bs
        margins.append(spec.on(list(range(first, first + dim)), bs=bs, k=size or 5**dim, m=m, fx=fx, xt=xt, id=None))
        first += dim
    centred = per_margin("mc", [as_flag(flag, "mc") for flag in _listed(given.get("mc", spec.function == "ti"))])
    wanted = [as_count(order, "ord", maximum=len(dims)) for order in _listed(given["ord"])] if "ord" in given else None
    return spec._replace(
        bs=spec.function,
        margins=tuple(margins),
        on_grid=as_flag(given.get("np", True), "np"),
        centred_margins=tuple(centred),
        full=as_flag(given.get("full", False), "full"),
        orders=None if wanted is None else tuple(wanted),
    )
