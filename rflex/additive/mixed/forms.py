"""One-sided formulas such as `~ t | site/plot`, and the argument `random`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rflex.arguments import public, require_defaults
from rflex.design.terms import Terms, parse_formula, terms_of
from rflex.language.deparse import deparse
from rflex.language.expression import Expr
from rflex.language.parse import parse


class Form(NamedTuple):
    """`~ left | groups`. `covariates` are the summands of `left`, of which `~ 1` has none."""

    left: Expr
    covariates: tuple[Expr, ...]
    groups: tuple[Expr, ...]

    @property
    def variables(self) -> tuple[Expr, ...]:
        return self.covariates + self.groups


def read_form(text: object, name: str, joiners: str = "/") -> Form:
    """`joiners` are the operators that may stand between the groups."""
    if not isinstance(text, str):
        raise TypeError(f"{name} must be a one-sided formula in a string, such as '~ 1'; got {text!r}")
    return _read_form(text, name, joiners)


@lru_cache(maxsize=64)
def _read_form(text: str, name: str, joiners: str) -> Form:
    tree = parse(text)
    if tree.kind != "prefix" or tree.value != "~":
        raise ValueError(f"{name} must be a one-sided formula, which starts with ~; got {text!r}")
    left, *after = _operands(tree.args[0], "|")
    groups = tuple(group for part in after for group in _operands(part, joiners))
    if len(after) > 1 or any(group.kind == "chain" and group.value != ("$",) for group in groups):
        raise ValueError(f"in {name}, join the groups after one | by {joiners[0]}; got {text!r}")
    return Form(left, tuple(part for part in _operands(left, "+") if part.kind != "number"), groups)


def _operands(expr: Expr, operators: str) -> tuple[Expr, ...]:
    return expr.args if expr.kind == "chain" and set(expr.value) <= set(operators) else (expr,)


@dataclass(frozen=True)
class RandomTerms:
    """The columns whose coefficients differ between groups."""

    form: str
    is_diagonal: bool = False

    def __post_init__(self) -> None:
        if read_form(self.form, "a formula of random").groups:
            raise ValueError(f"the groups of random are its keys, as in {{'id': '~ 1'}}; got {self.form!r}")

    @property
    def right_side(self) -> str:
        return deparse(read_form(self.form, "random").left)

    @property
    def terms(self) -> Terms:
        return terms_of(parse_formula(self.form))


@public
def pdDiag(value: str | None = None, form: str | None = None, nam: None = None, data: None = None) -> RandomTerms:
    """Uncorrelated random effects, for `random` in `gamm`.

    Parameters
    ----------
    value, form : str
        The one-sided formula, as either. Starting values are not implemented.
    nam, data
        Only their defaults are implemented.

    Returns
    -------
    RandomTerms

    Examples
    --------
    >>> fit = gamm("mpg ~ s(wt, k=4)", data("mtcars"), random={"cyl": pdDiag("~ hp")})
    >>> list(ranef(fit.lme).cyl.columns)
    ['(Intercept)', 'hp']
    """
    require_defaults("pdDiag", nam=(nam, None), data=(data, None))
    given = [text for text in (value, form) if text is not None]
    if len(given) != 1:
        raise TypeError("pdDiag() takes one formula, such as pdDiag('~ x'), and no starting values")
    return RandomTerms(given[0], is_diagonal=True)


def read_random(random: Mapping[str, str | RandomTerms] | None) -> dict[str, RandomTerms]:
    if random is None:
        return {}
    if not isinstance(random, Mapping) or not all(isinstance(name, str) and name for name in random):
        raise TypeError(
            f"random must be a dict from grouping variables to formulas, as {{'id': '~ 1'}}; got {random!r}"
        )
    return {name: terms if isinstance(terms, RandomTerms) else RandomTerms(terms) for name, terms in random.items()}
