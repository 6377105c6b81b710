"""caret's `preProcess` and the trained steps of a recipe. One that rflex lacks is refused by name."""

import math
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rflex.columns.column import Column, ColumnType
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.expression import RESERVED
from rflex.rfiles.formulas import xy_spec
from rflex.rfiles.objects import RObject, require
from rflex.rfiles.wrapped.steps import Dummies, Fill, Logarithm, Rescale, Step

_CARET_METHODS = ("center", "scale", "range", "medianImpute")
# The inner model takes its columns by name, so those that were removed need no step.
_CARET_REMOVALS = ("ignore", "remove", "zv", "nzv", "corr", "conditionalX")
_RECIPE_REMOVALS = ("step_zv", "step_nzv", "step_rm", "step_corr", "step_lincomb")
_ADVICE = "in R, prepare the columns first and fit the model to those"


def _named(values: RObject) -> dict[str, float]:
    if not values:
        return {}
    numbers = [item.number() for item in values.items] if values.kind == "list" else values.numbers(-1).tolist()
    return dict(zip(values.names, numbers, strict=True))


def _to_range(ranges: RObject, low: float, high: float, clips: bool) -> Iterator[Step]:
    limits = (low, high) if clips else (-math.inf, math.inf)
    for name, (least, most) in zip(ranges.labels(1).strings(), ranges.numbers(2, -1).T.tolist(), strict=True):
        yield Rescale(name, least, (most - least) / (high - low), low, limits)


def caret_steps(saved: RObject) -> list[Step]:
    methods = {name: columns.strings() for name, columns in saved.get("method").pairs() if columns}
    if others := [name for name in methods if name not in _CARET_METHODS + _CARET_REMOVALS]:
        raise ValueError(f"rflex does not apply its preProcess method {others[0]!r}; {_ADVICE}")
    centres, spreads, medians = (_named(saved.get(name)) for name in ("mean", "std", "median"))
    steps: list[Step] = [Rescale(name, centre=centres[name]) for name in methods.get("center", ())]
    steps += [Rescale(name, spread=spreads[name]) for name in methods.get("scale", ())]
    if "range" in methods:
        low, high = saved["rangeBounds"].numbers(2).tolist() if saved.has("rangeBounds") else (0.0, 1.0)
        steps += [step for step in _to_range(saved["ranges"], low, high, False) if step.name in methods["range"]]
    return steps + [Fill(name, medians[name]) for name in methods.get("medianImpute", ())]


def recipe_steps(recipe: RObject) -> list[Step]:
    steps: list[Step] = []
    for saved in recipe.get("steps").items:
        name = saved.classes[0]
        if saved.get("skip").flag() or name in _RECIPE_REMOVALS:
            continue
        if name not in _RECIPE_STEPS:
            raise ValueError(f"rflex does not apply its recipe's {name}(); {_ADVICE}")
        steps += _RECIPE_STEPS[name](saved)
    return steps


def _standardise(saved: RObject) -> Iterator[Step]:
    centres, spreads = _named(saved.get("means")), _named(saved.get("sds"))
    return (Rescale(name, centres.get(name, 0.0), spreads.get(name, 1.0)) for name in centres | spreads)


def _range(saved: RObject) -> Iterable[Step]:
    clips = not saved.has("clipping") or saved["clipping"].flag()
    return (
        _to_range(saved["ranges"], saved["min"].number(), saved["max"].number(), clips) if saved.has("ranges") else ()
    )


def _logarithm(saved: RObject) -> Iterator[Step]:
    if saved.get("signed").flag():
        raise ValueError(f"rflex does not apply its recipe's step_log(signed = TRUE); {_ADVICE}")
    return (Logarithm(name, saved["base"].number(), saved["offset"].number()) for name in saved["columns"].strings())


def _impute(saved: RObject) -> Iterator[Step]:
    modes = saved.get("modes")
    values = _named(saved.get("means")) | _named(saved.get("medians")) | dict(zip(modes.names, modes.strings()))
    return (Fill(name, value) for name, value in values.items())


def syntactic(name: str) -> str:
    """R's `make.names`."""
    name = name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}"
    return re.sub(r"[^\w.]", ".", name) + "." * (name in RESERVED)


def _dummies(saved: RObject) -> Iterator[Step]:
    is_one_hot, contrasts = saved.get("one_hot").flag(), saved.get("contrasts")
    for name, terms in saved.get("levels").pairs():
        is_ordered = terms.attribute("dataClasses").strings() == ["ordered"]
        kind = ColumnType("factor", tuple(terms.attribute("values").strings()), is_ordered)
        spec, chosen = xy_spec({"f": kind}, None), contrasts.get("ordered" if is_ordered else "unordered")
        options = {"f": chosen.string()} if chosen and not is_one_hot else None
        coding, count = Coding.of(spec, options, intercept=not is_one_hot, intercept_column=False), len(kind.levels)
        every_level = {spec.predictors[0].expr: Column(np.arange(count, dtype=np.int32), kind)}
        table = coding.matrix(ModelFrame(spec, every_level, Rows.of(None, count), count))
        width = len(str(len(coding.names)))
        endings = [f"{j + 1:0{width}}" if is_ordered else syntactic(own[1:]) for j, own in enumerate(coding.names)]
        require(len(set(endings)) == len(endings), "dummy columns")
        yield Dummies(name, kind.levels, tuple(f"{name}_{ending}" for ending in endings), table)


_RECIPE_STEPS: dict[str, Callable[[RObject], Iterable[Step]]] = {
    **dict.fromkeys(("step_normalize", "step_center", "step_scale"), _standardise),
    **dict.fromkeys(("step_impute_mean", "step_impute_median", "step_impute_mode"), _impute),
    "step_range": _range,
    "step_log": _logarithm,
    "step_dummy": _dummies,
}
