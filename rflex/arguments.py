"""Checks of the arguments that users pass, with errors that name the argument."""

import functools
import math
import numbers
import reprlib
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd

from rflex.prompt import is_echoed, is_ours, shorten_traceback

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_TAKES_ANY_KEYWORD = 0x08
# Names from scikit-learn, statsmodels and matplotlib, each with what R's functions call it.
_R_NAMES = {
    "C": ("factor",),
    "ccp_alpha": ("cp",),
    "color": ("col",),
    "colour": ("col",),
    "hidden_layer_sizes": ("size",),
    "learning_rate": ("shrinkage",),
    "linestyle": ("lty",),
    "linewidth": ("lwd",),
    "marker": ("pch",),
    "max_depth": ("maxdepth", "interaction_depth"),
    "max_features": ("mtry",),
    "max_iter": ("maxit",),
    "max_leaf_nodes": ("maxnodes",),
    "max_samples": ("sampsize",),
    "min_samples_leaf": ("minbucket", "nodesize", "n_minobsinnode", "mincut"),
    "min_samples_split": ("minsplit", "minsize"),
    "n_estimators": ("ntree", "n_trees"),
    "sample_weight": ("weights",),
    "subsample": ("bag_fraction",),
    "title": ("main",),
}


_HELD_WARNINGS: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings in place of giving them, for work that runs away from the caller."""
    messages: list[str] = []
    token = _HELD_WARNINGS.set(messages)
    try:
        yield messages
    finally:
        _HELD_WARNINGS.reset(token)


def warn(message: str) -> None:
    """R's `warning()`, attributed to the user's line."""
    if (held := _HELD_WARNINGS.get()) is not None:
        held.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and is_ours(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A clause to end an error with, naming the nearest known name; empty if none is near."""
    import difflib

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    wanted = name.lower()
    near = [r_name for r_name in _R_NAMES.get(name, ()) if r_name in by_lower_case]
    near = (
        near
        or difflib.get_close_matches(wanted, by_lower_case, n=1)
        or [candidate for candidate in by_lower_case if candidate.startswith(wanted) or candidate.endswith(wanted)]
    )
    return f"; did you mean {by_lower_case[near[0]]!r}?" if near else ""


def refuse_unknown(given: Iterable[str], known: Collection[str], owner: str) -> None:
    """Raise for the first of the `given` argument names that `owner` does not take."""
    for name in given:
        if name not in known:
            raise TypeError(f"{owner} has no argument {name!r}{suggestion(name, known)}")


def require_defaults(function: str, **given: tuple[object, object]) -> None:
    """Refuse the values of R's arguments that are not implemented. Each is given as (value, default)."""
    for name, (value, default) in given.items():
        differs = value is not None if default is None else value != default  # an array has no one truth value
        if differs:
            raise NotImplementedError(f"{function}() supports only {name}={default!r}; got {reprlib.repr(value)}")


def require_model(model: object, kind: type[Result], function: str, source: str) -> Result:
    """The `model`, if it is of the `kind` that the fitting function `source` returns."""
    if not isinstance(model, kind):
        raise TypeError(f"{function}() needs a model from {source}; got a {type(model).__name__}")
    return model


def keyword_names(function: Callable[..., object]) -> frozenset[str] | None:
    """The keywords that a plain function takes, or None if it takes any."""
    code = function.__code__
    if code.co_flags & _TAKES_ANY_KEYWORD:
        return None
    return frozenset(code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]) - {"self"}


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a misspelt keyword raise with the nearest name, and keep the traceback of a user's mistake short."""
    return guarded(function, function.__name__)


def invisible(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """As `public`, for a function that draws or prints. As in R, a prompt does not show its result as well."""
    return guarded(function, function.__name__, is_visible=False)


def guarded(function: Callable[Parameters, Result], name: str, is_visible: bool = True) -> Callable[Parameters, Result]:
    known = keyword_names(function)
    takes_se = known is not None and "se_fit" in known and "se" not in known

    @functools.wraps(function)
    def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            if kwargs and known is not None:
                if takes_se and "se" in kwargs and "se_fit" not in kwargs:
                    kwargs["se_fit"] = kwargs.pop("se")
                refuse_unknown(kwargs, known, f"{name}()")
            result = function(*args, **kwargs)
        except Exception as error:
            shorten_traceback(error)
            raise
        # These two arguments ask for the numbers in place of a plot.
        if is_visible or not kwargs.get("plot", True) or kwargs.get("return_grid") or not is_echoed(sys._getframe(1)):
            return result
        return cast("Result", None)

    return checked


def match_choice(value: object, choices: Collection[str], name: str) -> str:
    """R's `match.arg`: the choice that `value` equals or uniquely begins."""
    if isinstance(value, str):
        if value in choices:
            return value
        begun = [choice for choice in choices if choice.startswith(value)]
        if len(begun) == 1 and value:
            return begun[0]
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {_brief(value)}")


def as_number(
    value: Any,
    name: str,
    *,
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    finite: bool = True,
) -> float:
    """One real number within the limits. `above` is a lower limit that is itself excluded."""
    if type(value) not in (float, int) and not isinstance(value, numbers.Real | np.bool_):
        if isinstance(value, str) or np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiu":
            raise TypeError(f"{name} must be a single number; got {_brief(value)}")
        value = np.asarray(value).item()
    number = float(value)
    if math.isnan(number) or (finite and math.isinf(number)):
        raise ValueError(f"{name} must be a finite number; got {value}")
    if minimum is not None and number < minimum:
        raise ValueError(f"{name} must be at least {minimum:.15g}; got {value}")
    if above is not None and number <= above:
        raise ValueError(f"{name} must be greater than {above:.15g}; got {value}")
    if maximum is not None and number > maximum:
        raise ValueError(f"{name} must be at most {maximum:.15g}; got {value}")
    return number


def as_count(value: object, name: str, *, minimum: int | None = 0, maximum: int | None = None) -> int:
    """One whole number within the limits; 3.0 counts as 3."""
    number = as_number(value, name, minimum=minimum, maximum=maximum)
    if not number.is_integer():
        raise ValueError(f"{name} must be a whole number; got {value}")
    return int(number)


def as_digits(value: object, name: str = "digits") -> int:
    """A number of significant digits that R can print."""
    return as_count(value, name, minimum=1, maximum=22)


def as_level(value: object) -> float:
    """The coverage of an interval."""
    level = as_number(value, "level")
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95; got {level:g}")
    return level


def as_flag(value: object, name: str) -> bool:
    """True or False; R's 1 and 0 count too."""
    if value is True or value is False or (isinstance(value, numbers.Real | np.bool_) and value in (0, 1)):
        return bool(value)
    raise TypeError(f"{name} must be True or False; got {_brief(value)}")


def as_options(options: object, known: Collection[str], name: str) -> dict[str, Any]:
    """A dict of options such as `control=`, or None, with `_` for `.` in its keys."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"{name} must be a dict of options; got {_brief(options)}")
    renamed = {str(key).replace(".", "_"): value for key, value in options.items()}
    refuse_unknown(renamed, known, name)
    return renamed


def positions_of(wanted: Any, names: list[str], argument: str) -> list[int]:
    """Where the `wanted` names, or numbers from 1, are among `names`. None wants them all."""
    if wanted is None:
        return list(range(len(names)))
    items = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if len(items) > 1 and all(isinstance(item, bool | np.bool_) for item in items):
        raise TypeError(f"{argument} takes names, or numbers from 1; got True or False for each")
    unspaced = [name.replace(" ", "") for name in names]
    positions = []
    for item in items:
        if not isinstance(item, str):
            positions.append(as_count(item, argument, minimum=1, maximum=len(names)) - 1)
        elif item in names or item.replace(" ", "") in unspaced:
            positions.append(names.index(item) if item in names else unspaced.index(item.replace(" ", "")))
        else:
            raise ValueError(f"{argument} names {item!r}, which is not in the model{suggestion(item, names)}")
    return positions


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"a {type(value).__name__}"
