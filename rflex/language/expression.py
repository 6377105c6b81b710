"""R expressions as trees of tuples."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rflex.arguments import suggestion


class Expr(NamedTuple):
    """One node. Operators of one precedence form a single chain, so that a sum of 3,000 terms is not 3,000 deep.

    | kind                   | value                             | args                     |
    |------------------------|-----------------------------------|--------------------------|
    | name, string           | the text                          |                          |
    | number, integer        | the number                        |                          |
    | constant               | TRUE, FALSE, NULL, NA, NaN or Inf |                          |
    | call                   | the function's name               | arguments, with keywords |
    | index                  | `[` or `[[`                       | the object, subscripts   |
    | chain                  | the operators, left to right      | the operands             |
    | prefix                 | the operator                      | the operand              |
    | group                  |                                   | what is in parentheses   |
    | verbatim               | text that is shown as it is       |                          |
    """

    kind: str
    value: Any = None
    args: tuple["Expr", ...] = ()
    keywords: tuple[str | None, ...] = ()


DOT = Expr("name", ".")
CONSTANTS = frozenset({"TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"})
RESERVED = CONSTANTS | {"if", "else", "for", "in", "while", "repeat", "break", "next", "function"}
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
PREFIX_PRECEDENCE = {"~": 1, "!": 4, "-": 10, "+": 10}
_PRECEDENCE = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7, ":": 9, "^": 11, "$": 12}
_PRECEDENCE.update(dict.fromkeys(COMPARISONS, 5))


def precedence(operator: str) -> int:
    """How tightly a binary operator binds; 0 for any other token."""
    return 8 if operator.startswith("%") else _PRECEDENCE.get(operator, 0)


def symbol(name: str) -> Expr:
    return Expr("name", name)


def call_of(function: str, *args: Expr, named: Mapping[str, Expr] | None = None) -> Expr:
    named = named or {}
    return Expr("call", function, (*args, *named.values()), (*(None for _ in args), *named))


def chain_of(operators: Sequence[str], operands: Sequence[Expr]) -> Expr:
    """Join operands by operators of one precedence, with the parentheses that their own operators need."""
    if not operators:
        return operands[0]
    level = precedence(operators[0])
    first = operands[0]
    if first.kind == "chain" and precedence(first.value[0]) == level and operators[0] != "^":
        return chain_of((*first.value, *operators), (*first.args, *operands[1:]))
    return Expr("chain", tuple(operators), tuple(grouped_below(operand, level + 1) for operand in operands))


def grouped_below(expr: Expr, level: int) -> Expr:
    """Put an expression in parentheses if its operator binds less tightly than `level`."""
    own = precedence(expr.value[0]) if expr.kind == "chain" else None
    own = PREFIX_PRECEDENCE[expr.value] if expr.kind == "prefix" else own
    return Expr("group", None, (expr,)) if own is not None and own < level else expr


def function_name(expr: Expr) -> str | None:
    """The function that an expression calls, without its package; None if it is no call."""
    return expr.value.rpartition(":")[2].removeprefix("np.") if expr.kind == "call" else None


def names_in(expr: Expr, with_functions: bool = False) -> Iterator[str]:
    """The variables that an expression mentions, from left to right."""
    if expr.kind == "name" or (with_functions and expr.kind == "call"):
        yield expr.value
    for arg in expr.args[:1] if expr.kind == "chain" and expr.value[0] == "$" else expr.args:
        yield from names_in(arg, with_functions)


def is_member(expr: Expr) -> bool:
    """Whether it is `name$key` or `name[["key"]]`, to any depth. The key is the value of its second argument."""
    is_key = expr.kind == "index" and len(expr.args) == 2 and expr.args[1].kind == "string"
    is_dollar = expr.kind == "chain" and expr.value == ("$",)
    return (is_key or is_dollar) and (expr.args[0].kind == "name" or is_member(expr.args[0]))


def match_arguments(
    call: Expr, parameters: Sequence[str], by_name_only: Collection[str] = ()
) -> tuple[dict[str, Expr], list[Expr]]:
    """Match a call's arguments to R parameters, by name, by unique prefix and by position.

    Returns the matches, and the unnamed arguments that `...` among the parameters has taken.
    """
    named = [name for name in parameters if name != "..."]
    positional = parameters[: parameters.index("...")] if "..." in parameters else parameters
    matched: dict[str, Expr] = {}
    unnamed = []
    for keyword, arg in zip(call.keywords, call.args):
        if keyword is None:
            unnamed.append(arg)
            continue
        dotted = keyword.replace("_", ".")
        found = [dotted] if dotted in named else [name for name in named if name.startswith(dotted)]
        if len(found) != 1:
            raise TypeError(f"{call.value}() has no argument {keyword!r}{suggestion(keyword, named)}")
        if found[0] in matched:
            raise TypeError(f"{call.value}() got its argument {found[0]!r} twice")
        matched[found[0]] = arg
    free = [name for name in positional if name not in matched and name not in by_name_only]
    matched.update(zip(free, unnamed))
    if len(unnamed) > len(free) and "..." not in parameters:
        most = len(named) - len(by_name_only)
        others = f", and {' and '.join(by_name_only)} by name" if by_name_only else ""
        raise TypeError(f"{call.value}() takes at most {most} argument{'s' * (most != 1)}{others}")
    return matched, unnamed[len(free) :]
