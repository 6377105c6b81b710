"""A formula's variables and terms, by R's rules."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rflex.language.deparse import deparse, deparse_lines
from rflex.language.expression import COMPARISONS, DOT, Expr, chain_of, function_name, is_member, names_in, symbol
from rflex.language.parse import parse

_Term = frozenset[int]  # the positions of its variables

MAX_TERMS = 100_000
_TERM_OPERATORS = frozenset({"+", "-", ":", "*", "/", "^", "%in%"})
_LOGIC = ("|", "||", "&", "&&")
_SMOOTHS = ("s", "te", "ti", "t2", "lo")
_ONE = Expr("number", 1.0)


class Formula(str):
    """A formula's text, shown as R shows it."""

    def r_text(self, digits: int | None = None) -> str:
        return str(self)

    __repr__ = r_text


class Variable(NamedTuple):
    expr: Expr
    name: str  # of its column in the model frame
    label: str  # in the labels of terms and coefficients

    @classmethod
    def of(cls, expr: Expr) -> Variable:
        return cls(expr, expr.value if expr.kind == "name" else deparse(expr), deparse(expr, integer_suffix=False))


class Terms(NamedTuple):
    """`variables` are in order of appearance, the response first, subtracted ones included; terms hold positions."""

    expanded: Expr  # the formula with `.` written out
    variables: tuple[Variable, ...]
    has_response: bool
    terms: tuple[tuple[int, ...], ...]
    labels: tuple[str, ...]
    intercept: bool = True
    offsets: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    repeats_response: bool = False
    has_dot: bool = False

    def __hash__(self) -> int:
        """Quick, for memos."""
        return hash(self.labels)

    @property
    def formula(self) -> Formula:
        return Formula("\n".join(deparse_lines(self.expanded)))

    def r_text(self, digits: int | None = None) -> str:
        return self.formula


def parse_formula(formula: object) -> Expr:
    if isinstance(formula, Expr):
        return formula
    if not isinstance(formula, str):
        raise TypeError(f"the formula must be a string such as 'y ~ x'; got a {type(formula).__name__}")
    tree = parse(formula)
    if (tree.kind, tree.value) not in (("chain", ("~",)), ("prefix", "~")):
        raise ValueError(f"a formula has exactly one ~, as in 'y ~ x'; got {formula[:80]!r}")
    return tree


@functools.lru_cache(maxsize=128)
def terms_of(formula: str | Expr, columns: tuple[str, ...] | None = None, is_model: bool = True) -> Terms:
    """The terms of a formula, where `.` stands for `columns`. Outside a model, `x^2` may stand for x, as in R."""
    tree = parse_formula(formula)
    *left, right = tree.args
    if is_model:
        _refuse_swallowed_terms(right)
    excluded = {*names_in(left[0]), *_keys_in(left[0])} if left else set()
    dotted = None if columns is None else [symbol(name) for name in columns if name not in excluded]
    algebra = _Algebra(dotted, is_model)
    if left:
        algebra.variable(left[0])
    found = algebra.terms(right, True)

    variables = tuple(algebra.variables)
    offsets = tuple(i for i, v in enumerate(variables) if i >= len(left) and function_name(v.expr) == "offset")
    terms = [tuple(sorted(term)) for term in found]
    repeats_response = bool(left) and (0,) in terms
    if repeats_response:
        terms.remove((0,))
        algebra.warnings.append(f"the response {variables[0].label} appeared on the right-hand side and was dropped")
    terms = sorted((term for term in terms if not any(position in offsets for position in term)), key=len)
    return Terms(
        tree._replace(args=(*left, _expand_dot(right, dotted) if dotted else right)),
        variables,
        bool(left),
        tuple(terms),
        tuple(":".join(variables[position].label for position in term) for term in terms),
        algebra.intercept,
        offsets,
        tuple(algebra.warnings),
        repeats_response,
        algebra.has_dot,
    )


@functools.lru_cache(maxsize=128)
def terms_of_columns(response: str | None, predictors: tuple[str, ...]) -> Terms:
    """The terms of `response ~ .`, for the (x, y) form."""
    left = [] if response is None else [symbol(response)]
    right = [symbol(name) for name in predictors]
    variables = tuple(map(Variable.of, left + right))
    tree = Expr("chain", ("~",), (*left, _sum(right))) if left else Expr("prefix", "~", (_sum(right),))
    terms = tuple((position,) for position in range(len(left), len(variables)))
    return Terms(tree, variables, bool(left), terms, tuple(variable.label for variable in variables[len(left) :]))


def update_formula(old: Expr, new: str | Expr) -> Expr:
    """R's `update.formula`: the old sides take the place of the dots, and the result is written anew from its terms."""
    *old_left, old_right = old.args
    *left, right = parse_formula(new).args
    left = [_substitute(left[0], old_left[0])] if left and old_left else left or old_left
    right = _substitute(right, Expr("group", None, (old_right,)))
    terms = terms_of(Expr("chain", ("~",), (*left, right)) if left else Expr("prefix", "~", (right,)))
    products = [[terms.variables[position].expr for position in term] for term in terms.terms]
    products += [[terms.variables[position].expr] for position in terms.offsets]
    right = _sum([chain_of([":"] * (len(factors) - 1), factors) for factors in products])
    return terms.expanded._replace(args=(*left, right if terms.intercept else chain_of(["-"], [right, _ONE])))


def _keys_in(expr: Expr) -> Iterator[str]:
    """The columns that are taken from a table by name: the y of `d$y`, `d[["y"]]` and `d[, "y"]`."""
    if expr.kind == "chain" and expr.value == ("$",):
        yield expr.args[1].value
    elif expr.kind == "index":
        last = expr.args[-1]
        yield from (key.value for key in (last.args if function_name(last) == "c" else [last]) if key.kind == "string")
    for arg in expr.args[:1] if expr.kind == "index" else expr.args:
        yield from _keys_in(arg)


def _is_condition(expr: Expr) -> bool:
    if expr.kind == "group" or (expr.kind == "chain" and expr.value[0] in _LOGIC):
        return all(map(_is_condition, expr.args))
    if expr.kind == "chain":
        return expr.value[0] in (*COMPARISONS, "%in%")
    return (expr.kind, expr.value) == ("prefix", "!") or function_name(expr) in ("is.na", "as.logical")


def _refuse_swallowed_terms(right: Expr) -> None:
    """A comparison binds less tightly than `+`, so R reads `x + age > 30` as one variable."""
    is_loose = (right.kind, right.value) == ("prefix", "!") or (right.kind == "chain" and right.value[0] in COMPARISONS)
    if is_loose and any(arg.kind == "chain" and "+" in arg.value for arg in right.args):
        raise ValueError(f"all of {deparse(right)} would be one logical variable; put the comparison inside I()")


def _refuse_borrowed_syntax(expr: Expr) -> None:
    """Other packages give `|` and `&` meanings of their own, and R would silently fit their truth values."""
    if function_name(expr) in _SMOOTHS:
        for keyword, arg in zip(expr.keywords, expr.args):
            if keyword is None:
                _refuse_borrowed_syntax(arg)
    if expr.kind == "chain" and expr.value[0] in _LOGIC and not _is_condition(expr):
        meant = (
            'a random effect is s(g, bs="re") in gam(), and a random slope s(x, g, bs="re")'
            if expr.value[0].startswith("|")
            else "an interaction is a:b"
        )
        raise ValueError(f"{deparse(expr)} cannot be a term of a formula: {meant}; put logic inside I()")


def _sum(operands: Sequence[Expr]) -> Expr:
    return chain_of(["+"] * (len(operands) - 1), operands) if operands else _ONE


def _substitute(expr: Expr, replacement: Expr) -> Expr:
    if expr == DOT:
        return replacement
    args = tuple(_substitute(arg, replacement) for arg in expr.args)
    return chain_of(expr.value, args) if expr.kind == "chain" and DOT in expr.args else expr._replace(args=args)


def _expand_dot(expr: Expr, dotted: list[Expr]) -> Expr:
    if expr == DOT:
        return _sum(dotted)
    if expr.kind not in ("chain", "prefix", "group"):
        return expr
    args = [_expand_dot(arg, dotted) for arg in expr.args]
    for position, arg in enumerate(expr.args):
        is_bare = expr.kind == "group" or (expr.kind == "chain" and position == 0 and expr.value[0] == "+")
        if arg == DOT and len(dotted) > 1 and not is_bare:
            args[position] = Expr("group", None, (args[position],))
    return expr._replace(args=tuple(args))


class _Algebra:
    """Walks the right side. Each part of it gives a list of distinct terms, in R's order."""

    def __init__(self, dotted: list[Expr] | None, is_model: bool) -> None:
        self.dotted = dotted
        self.is_model = is_model
        self.has_dot = False
        self.variables: list[Variable] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.warnings: list[str] = []
        self.products = 0

    def variable(self, expr: Expr) -> _Term:
        _refuse_borrowed_syntax(expr)
        variable = Variable.of(expr)
        if self.positions.setdefault(variable.label, len(self.variables)) == len(self.variables):
            self.variables.append(variable)
        return frozenset([self.positions[variable.label]])

    def terms(self, expr: Expr, adding: bool) -> list[_Term]:
        if expr == DOT:
            if self.dotted is None:
                raise ValueError("the formula has a '.', which stands for the columns of data; pass data=")
            self.has_dot = True
            return list(dict.fromkeys(map(self.variable, self.dotted)))
        if expr.kind == "group" or expr.value == "+" and expr.kind == "prefix":
            return self.terms(expr.args[0], adding)
        if expr.value == "-" and expr.kind == "prefix":
            self.terms(expr.args[0], not adding)
            return []
        if expr.kind in ("number", "integer") and expr.value in (0, 1):
            self.intercept = adding == (expr.value == 1)
            return []
        if expr.kind in ("number", "integer", "string", "constant"):
            advice = "put `backticks` round an odd name" if expr.kind == "string" else "put arithmetic inside I()"
            raise ValueError(f"{deparse(expr)} cannot be a term of a formula; {advice}")
        if expr.kind == "chain" and _TERM_OPERATORS.issuperset(expr.value):
            return self.sum(expr, adding) if expr.value[0] in "+-" else self.product(expr, adding)
        if function_name(expr) == "offset" and not adding:
            raise ValueError(f"a formula cannot subtract {deparse(expr)}; negate what is inside it, or leave it out")
        if not adding and is_member(expr) and Variable.of(expr).label not in self.positions:
            column = symbol(expr.args[1].value)
            if column in (self.dotted or ()):
                raise ValueError(f"subtracting {deparse(expr)} would leave that column in; write - {deparse(column)}")
        return [self.variable(expr)]

    def sum(self, chain: Expr, adding: bool) -> list[_Term]:
        total: dict[_Term, None] = {}
        for operator, operand in zip(("+", *chain.value), chain.args):
            terms = self.terms(operand, adding == (operator == "+"))
            if operator == "+":
                total.update(dict.fromkeys(terms))
            else:
                for term in terms:
                    total.pop(term, None)
        return list(total)

    def product(self, chain: Expr, adding: bool) -> list[_Term]:
        left = self.terms(chain.args[0], adding)
        if chain.value[0] == "^":
            return self.power(left, chain)
        for operator, operand in zip(chain.value, chain.args[1:]):
            right = self.terms(operand, adding)
            if not left and operator in "*/":
                raise ValueError(f"{deparse(chain)} gives no term of a formula; put arithmetic inside I()")
            if operator == "%in%":
                operator, right = ":", [frozenset().union(*right)]
            left = self.apply(operator, left, right)
        return left

    def power(self, base: list[_Term], chain: Expr) -> list[_Term]:
        exponent = chain.args[1]
        if exponent.kind not in ("number", "integer") or exponent.value < 2:
            raise ValueError(f"invalid power in the formula: {deparse(chain)}; put arithmetic inside I()")
        if len(base) == 1 and "." not in names_in(chain):
            message = f"in a formula {deparse(chain)} is no power; write I({deparse(chain)}) for that"
            if self.is_model:
                raise ValueError(message)
            self.warnings.append(message)
        result = base
        for _ in range(min(int(exponent.value) - 1, len(base))):
            result = self.apply(":", base, result)
        return result

    def apply(self, operator: str, left: list[_Term], right: list[_Term]) -> list[_Term]:
        self.products += len(left) * len(right)
        if self.products > MAX_TERMS:
            raise ValueError(f"the formula's interactions expand to more than {MAX_TERMS:,} terms")
        kept = {":": [], "*": left + right, "/": left}[operator]
        crossed = [frozenset().union(*left)] if operator == "/" else left
        return list(dict.fromkeys(kept + [first | second for first in crossed for second in right]))
