"""Checks of earth's arguments that take more than a line, and the expansion of its response."""

import inspect
import re
from collections.abc import Callable, Sequence

import numpy as np

from rflex.arguments import as_number, warn
from rflex.columns.column import Column, ColumnType
from rflex.columns.reading import read_weights
from rflex.design.terms import parse_formula
from rflex.hints import Numbers, Vector
from rflex.language.expression import Expr, call_of
from rflex.mars.problem import Allowed

Picks = bool | int | str | Vector | None
Classes = list[str | float] | None


def with_responses_bound(formula: str) -> str | Expr:
    """`a + b ~ x` means `cbind(a, b) ~ x`."""
    if "+" not in formula.partition("~")[0]:
        return formula
    tree = parse_formula(formula)
    left = tree.args[0]
    if tree.kind != "chain" or left.kind != "chain" or set(left.value) != {"+"}:
        return formula
    if any(part.kind != "name" for part in left.args):
        raise ValueError(
            "a + on the left of earth's formula joins the names of responses; use I() or cbind() otherwise"
        )
    return tree._replace(args=(call_of("cbind", *left.args), tree.args[1]))


def expand_response(response: Column) -> np.ndarray:
    """A row for each response: a factor of two levels gives one, and of more levels an indicator for each."""
    if not response.is_factor:
        return np.array(response.values.T, order="C", ndmin=2)
    codes = np.arange(len(response.levels), dtype=np.int32)
    return (response.values == (codes[1:] if len(codes) == 2 else codes)[:, None]).astype(np.float64)


def response_classes(kind: ColumnType, y: np.ndarray) -> Classes:
    """R's component `levels`."""
    if kind.kind == "factor":
        return list(kind.levels)
    if kind.kind == "logical":
        return [False, True]
    low, high = float(y.min()), float(y.max())
    return [low, high] if len(y) == 1 and high - low == 1 else None


def class_boundary(classes: Classes) -> float:
    """Half way between the codes of two classes, which are 0 and 1 unless the response is numeric."""
    return 0.5 if not classes or isinstance(classes[0], str) else classes[0] + 0.5


def response_weights(wp: Numbers | None, n_responses: int) -> np.ndarray | None:
    if wp is None:
        return None
    values = read_weights(np.ravel(wp), "wp", n_responses, "responses")
    values = np.maximum(values, values.mean() / 1e8)
    return values / values.mean()


def linear_predictors(linpreds: Picks, names: Sequence[str]) -> np.ndarray:
    """Which columns `linpreds` picks: by regular expressions, by numbers from 1, or by recycled logicals."""
    chosen = np.zeros(len(names), dtype=bool)
    if linpreds is False or linpreds is None:
        return chosen
    picks = np.ravel(np.array(linpreds, dtype=object)).tolist()
    if all(isinstance(pick, str) for pick in picks):
        for pattern in picks:
            try:
                found = [re.search(pattern, name) is not None for name in names]
            except re.error as error:
                raise ValueError(f"linpreds holds {pattern!r}, which is no regular expression: {error}") from None
            if not any(found):
                warn(f"linpreds holds {pattern!r}, which matches none of the predictors {', '.join(names[:10])}")
            chosen |= found
        return chosen
    if all(isinstance(pick, bool | np.bool_) for pick in picks):
        if len(picks) > len(names):
            raise ValueError(f"linpreds has {len(picks)} values but there are {len(names)} predictors")
        return np.resize(np.array(picks, dtype=bool), len(names))
    numbers = np.array([as_number(pick, "linpreds", minimum=-len(names), maximum=len(names)) for pick in picks])
    if (numbers % 1).any() or not ((numbers > 0).all() or (numbers < 0).all()):
        raise ValueError(f"linpreds counts columns from 1, or leaves them out from -1; got {linpreds!r}")
    chosen[np.abs(numbers).astype(int) - 1] = True
    return chosen if numbers[0] > 0 else ~chosen


def allowed_rule(allowed: Callable[..., bool] | None, names: Sequence[str]) -> Callable[[], Allowed] | None:
    """The user's `allowed(degree, pred, parents[, namesx[, first]])`, as the forward pass calls it."""
    if allowed is None:
        return None
    usage = "allowed must be a function of (degree, pred, parents), and optionally namesx and first"
    if not callable(allowed):
        raise TypeError(f"{usage}; got a {type(allowed).__name__}")
    parameters = inspect.signature(allowed).parameters.values()
    count = sum(5 if p.kind == p.VAR_POSITIONAL else p.kind < p.VAR_POSITIONAL for p in parameters)
    if count < 3:
        raise TypeError(f"{usage}; it takes {count} arguments")

    def start() -> Allowed:
        is_first = True

        def rule(degree: int, predictor: int, parents: np.ndarray) -> bool:
            nonlocal is_first
            answer = allowed(*(degree, predictor + 1, parents, list(names), is_first)[:count])
            is_first = False
            if not isinstance(answer, bool | int | np.bool_ | np.integer):
                raise TypeError(f"allowed must return True or False; it returned {answer!r}")
            return bool(answer)

        return rule

    return start
