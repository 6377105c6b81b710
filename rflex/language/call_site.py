"""The arguments of a Python call as R expressions, from the caller's source text or else from their values."""

import ast
import functools
import itertools
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FrameType

import numpy as np

from rflex.language._variables import holders
from rflex.language.expression import Expr, call_of, chain_of, grouped_below, symbol
from rflex.language.frames import Home, Namespaces, own_namespaces, types_arguments, visible_namespaces
from rflex.language.parse import parse
from rflex.language.source_text import typed_call

R_TEXT_ARGUMENTS = frozenset({"formula", "subset", "weights", "offset"})
_VECTOR_ARGUMENTS = frozenset({"classwt", "cutoff", "sampsize", "cost", "sp", "start"})  # a dict is a named vector
_MAX_LITERAL_ITEMS = 20
_SCALARS = (str, int, float, bool, type(None))
_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%%", ast.FloorDiv: "%/%",
    ast.MatMult: "%*%", ast.BitAnd: "&", ast.BitOr: "|", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.USub: "-", ast.UAdd: "+", ast.Invert: "!", ast.Not: "!",
}  # fmt: skip


def r_name(name: str) -> str:
    """R's spelling of one of rflex's own names."""
    return name.removesuffix("_").replace("_", ".")


class CallSite:
    """Where a call was made. That is all that a fit pays for: the text is read when it is first needed."""

    def __init__(
        self, frame: FrameType, function: Callable[..., object], values: Iterable[object], formula: str | None
    ) -> None:
        self.code = frame.f_code
        self.offset = frame.f_lasti
        self.callees = {function.__name__}
        wanted = function, *[value for value in values if type(value) not in _SCALARS]
        self._find(wanted, own_namespaces(frame))
        if not types_arguments(frame, self.callees):
            self._find(wanted, visible_namespaces(frame, formula))

    def _find(self, wanted: tuple[object, ...], namespaces: Namespaces) -> None:
        self.variables: dict[int, tuple[str, Home]] = {}  # by the identity of their values
        for home, namespace in namespaces:
            for name, value in holders(namespace, wanted):
                if not name.startswith("_"):
                    self.variables.setdefault(id(value), (name, home))
                    if value is wanted[0]:
                        self.callees.add(name)

    def expressions(self, positional: Sequence[tuple[str, object]], named: Mapping[str, object]) -> dict[str, Expr]:
        """The expression of each argument, given the names and values of the positional and the named ones."""
        typed: dict[str | None, ast.expr] = {}
        if node := self._source():
            plain = list(itertools.takewhile(lambda arg: not isinstance(arg, ast.Starred), node.args))
            # A method's first argument is not among those typed.
            names = [name for name, _ in positional][len(positional) - len(plain) if plain == node.args else 0 :]
            typed.update(zip(names, plain))
            typed.update((keyword.arg, keyword.value) for keyword in node.keywords)
        return {name: self._argument(name, value, typed.get(name)) for name, value in (*positional, *named.items())}

    def _argument(self, name: str, value: object, node: ast.expr | None) -> Expr:
        if name in R_TEXT_ARGUMENTS and isinstance(value, str) and not isinstance(node, ast.Name):
            return parse(value)
        variable = self.variables[id(value)][0] if id(value) in self.variables else None
        if node is not None:
            tree = _row_selection(node, getattr(value, "ndim", 0)) or _from_source(node)
        elif variable and not callable(value):
            tree = symbol(variable)
        else:
            tree = literal(value) or symbol(variable or r_name(name))
        if name in _VECTOR_ARGUMENTS and tree.kind == "call" and tree.value == "list":
            return tree._replace(value="c")
        if name == "control" and tree.kind == "call":
            return tree._replace(keywords=tuple(keyword and r_name(keyword) for keyword in tree.keywords))
        return tree

    def _source(self) -> ast.Call | None:
        node = typed_call(self.code, self.offset)
        # Under map() or partial() the running call is another function's.
        return node if node and _last_name(node.func) in self.callees else None


def literal(value: object) -> Expr | None:
    """A small value as R would have it typed; None for anything else."""
    if value is None or isinstance(value, bool | np.bool_):
        return Expr("constant", "NULL" if value is None else str(value).upper())
    if isinstance(value, str):
        return Expr("string", str(value))
    if isinstance(value, numbers.Real):
        number = float(value)
        if number < 0:
            return Expr("prefix", "-", (literal(-number) or Expr("constant", "NA"),))
        return Expr("number", number) if math.isfinite(number) else Expr("constant", "Inf" if number > 0 else "NA")
    if isinstance(value, range) and value.step == 1 and value:
        return chain_of([":"], [Expr("number", float(value.start)), Expr("number", float(value.stop - 1))])
    if isinstance(value, list | tuple | dict) and len(value) <= _MAX_LITERAL_ITEMS:
        items = [tree for item in (value.values() if isinstance(value, dict) else value) if (tree := literal(item))]
        if len(items) < len(value):
            return None
        return call_of("list", named=dict(zip(map(str, value), items))) if isinstance(value, dict) else _vector(items)
    name = getattr(value, "__name__", None) if callable(value) else None
    return symbol(r_name(name)) if name and name in _exports() else None


def _exports() -> list[str]:
    return sys.modules["rflex"].__all__


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _vector(items: list[Expr]) -> Expr:
    return call_of(
        "list" if any(item.kind == "call" and item.value in ("c", "list") for item in items) else "c", *items
    )


def _row_selection(node: ast.expr, ndim: int) -> Expr | None:
    """R's spelling of the usual ways to take rows from a pandas object by label or by mask."""
    match node:
        case ast.Subscript(ast.Attribute(owner, "loc"), ast.Name() | ast.Compare() | ast.UnaryOp(ast.Invert()) as key):
            rows = _from_source(key)
        case ast.Subscript(owner, ast.Compare() | ast.UnaryOp(ast.Invert()) as key):
            rows = _from_source(key)
        case ast.Call(ast.Attribute(owner, "drop"), [ast.Name() as key], []):
            rows = Expr("prefix", "-", (_from_source(key),))
        case ast.Call(ast.Attribute(owner, "dropna"), [], []):
            return call_of("na.omit", _from_source(owner))
        case _:
            return None
    args = (_from_source(owner), rows, *[Expr("verbatim", "")] * (ndim == 2))
    return Expr("index", "[", args, (None,) * len(args))


@functools.lru_cache(maxsize=256)
def _from_source(node: ast.expr) -> Expr:
    """What R has a counterpart for is translated, and the rest is shown as it was typed."""
    match node:
        case ast.Constant(value) if tree := literal(value):
            return tree
        case ast.Name(name):
            return symbol(r_name(name) if name in _exports() else name)
        case ast.Attribute(ast.Name("np" | "numpy" | "math"), name):
            return {"nan": Expr("constant", "NA"), "inf": Expr("constant", "Inf")}.get(name, symbol(name))
        case ast.Attribute(ast.Name("rflex" | "rf"), name) if name in _exports():
            return symbol(r_name(name))
        case ast.Attribute(owner, name) | ast.Subscript(owner, ast.Constant(str(name))):
            return chain_of(["$"], [_from_source(owner), symbol(name)])
        case ast.List(items) | ast.Tuple(items):
            return _vector([_from_source(item) for item in items])
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            labels = [str(key.value) for key in keys if isinstance(key, ast.Constant)]
            return call_of("list", named=dict(zip(labels, map(_from_source, values))))
        case ast.UnaryOp(operator, operand):
            return Expr("prefix", _OPERATORS[type(operator)], (grouped_below(_from_source(operand), 10),))
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if type(operator) in _OPERATORS:
            return chain_of([_OPERATORS[type(operator)]], [_from_source(left), _from_source(right)])
        case ast.Call(ast.Name("range"), [ast.Constant(int(start)), ast.Constant(int(stop))], []) if start < stop:
            return literal(range(start, stop)) or Expr("constant", "NULL")
        case ast.Call(callee, args, keywords) if (function := _from_source(callee)).kind == "name":
            spell = r_name if _last_name(callee) in _exports() else str
            if all(keyword.arg for keyword in keywords):
                named = {spell(keyword.arg or ""): _from_source(keyword.value) for keyword in keywords}
                trees = [_from_source(arg) for arg in args]
                if spell is r_name and trees and trees[0].kind == "string" and "~" in trees[0].value:
                    trees[0] = Expr("verbatim", trees[0].value)
                return call_of("list" if function.value == "dict" else function.value, *trees, named=named)
    return Expr("verbatim", ast.unparse(node))
