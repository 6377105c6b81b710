"""R's calls as rflex's trees. Numbers keep all their digits, since no text comes between."""

import math

from rflex.design.context import NULL
from rflex.language.deparse import deparse
from rflex.language.expression import (
    COMPARISONS,
    PREFIX_PRECEDENCE,
    Expr,
    call_of,
    grouped_below,
    precedence,
    symbol,
)
from rflex.rfiles.objects import NUMBER_KINDS, RObject

_MOST_VALUES = 10_000  # more are data, which `do.call` leaves in a call
_UNCHAINED = ("^", "$", "~", *COMPARISONS)
_NA = Expr("constant", "NA")


def expression(found: RObject) -> Expr:
    """Functions and data within a call are shown by their class, as in `<data.frame>`."""
    if found.kind == "symbol":
        return symbol(found.string()) if found.content else Expr("verbatim", "")
    if found.kind == "call":
        return _call(found)
    if found.kind == "NULL":
        return NULL
    if found.kind not in (*NUMBER_KINDS, "character", "list") or found.classes or len(found) > _MOST_VALUES:
        return Expr("verbatim", f"<{[*found.classes, found.kind.replace('closure', 'function')][0]}>")
    keywords = tuple(name or None for name in found.labels(0).strings()) if "dim" not in found.attributes else ()
    if found.kind == "list":
        return Expr("call", "list", tuple(map(expression, found.items)), keywords or (None,) * len(found))
    if "dim" in found.attributes:
        return Expr("verbatim", "<matrix>")
    items = _literals(found)
    if len(items) == 1 and not keywords:
        return items[0]
    if not items:
        return call_of(found.kind.replace("double", "numeric"), Expr("number", 0.0))
    if found.kind == "integer" and not keywords and _NA not in items:
        values = [item.value for item in items]
        if values == list(range(values[0], values[0] + len(values))):
            return Expr("chain", (":",), (Expr("number", float(values[0])), Expr("number", float(values[-1]))))
    return Expr("call", "c", tuple(items), keywords or (None,) * len(items))


def _literals(found: RObject) -> list[Expr]:
    if found.kind == "character":
        return [_NA if text is None else Expr("string", text) for text in found.texts()]
    return [_literal(found.kind, value) for value in found.numbers(-1).tolist()]


def _literal(kind: str, value: float) -> Expr:
    if math.isnan(value):
        return _NA
    if kind == "logical":
        return Expr("constant", "TRUE" if value else "FALSE")
    if math.isinf(value):
        return Expr("constant", "Inf") if value > 0 else Expr("prefix", "-", (Expr("constant", "Inf"),))
    return Expr("integer", int(value)) if kind == "integer" else Expr("number", value)


def _operator(found: RObject) -> str:
    """The binary operator that a call applies, or ""."""
    is_binary = found.kind == "call" and len(found) == 3 and found.items[0].kind == "symbol"
    return found.items[0].string() if is_binary and precedence(found.items[0].string()) else ""


def _call(found: RObject) -> Expr:
    if _operator(found):
        return _chain(found)
    head, *given = found.items
    name = head.string() if head.kind == "symbol" else deparse(expression(head))
    if name in ("function", "{", "if"):
        return Expr("verbatim", "<function>" if name == "function" else "<code>")
    args, keywords = tuple(map(expression, given)), tuple(tag or None for tag in found.names[1:])
    if name in ("::", ":::"):
        return Expr("verbatim", name.join(map(deparse, args)))
    if len(args) == 1 and name in ("(", *PREFIX_PRECEDENCE):
        return Expr("group", None, args) if name == "(" else Expr("prefix", name, args)
    return Expr("index" if name in ("[", "[[") and args else "call", name, args, keywords)


def _chain(found: RObject) -> Expr:
    """R nests a sum to the left, one level for each term."""
    level, operators, operands = precedence(_operator(found)), [], []
    while (operator := _operator(found)) and precedence(operator) == level:
        operators.append(operator)
        operands.append(expression(found.items[2]))
        found = found.items[1]
        if operator in _UNCHAINED:
            break
    operands.append(expression(found))
    least = level + (operators[0] not in _UNCHAINED)
    grouped = (grouped_below(operand, least) if operand.kind == "chain" else operand for operand in operands[::-1])
    return Expr("chain", tuple(operators[::-1]), tuple(grouped))
