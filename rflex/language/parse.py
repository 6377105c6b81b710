"""R text to an expression tree, by precedence climbing. Nothing is ever run as Python."""

import functools
import math
import re
from typing import NoReturn

from rflex.language.expression import COMPARISONS, CONSTANTS, PREFIX_PRECEDENCE, Expr, call_of, precedence

MAX_NESTING = 64
NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = rf"""(?xs) \s*(?:\#[^\n]*+\s*)*+ (?:
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
  | (?P<name>{NAME}(?::::?{NAME})?)
  | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
  | (?P<quoted>`(?:[^`\\]|\\.)*+`)
  | (?P<operator>%[^%\s]*%|<<?-|->>?|\*\*|[=!<>]=|&&|\|\||\[\[|[-+*/^:~&|!<>$=,()\[\]])
  | (?P<end>\Z) | (?P<unknown>.) )"""
_PYTHON_CONSTANTS = {"True": "TRUE", "False": "FALSE", "None": "NULL"}
_ADVICE = {
    **dict.fromkeys(("<-", "<<-", "->", "->>"), "; a formula cannot assign; to compare, write a space, as in x < -1"),
    "=": "; to compare, write ==",
    "and": "; in R that is &",
    "or": "; in R that is |",
    "in": "; in R that is %in%",
    "if": "; in R that is ifelse(test, yes, no)",
    "%": "; in R the remainder is %%",
}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@functools.lru_cache(maxsize=512)
def parse(text: str) -> Expr:
    """The tree of one R expression. `True`, `False`, `None` and `[1, 2]` are read as their R counterparts."""
    parser = _Parser(text)
    tree = parser.expression(1)
    if parser.kind != "end":
        parser.refuse()
    return tree


def _unquote(token: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.pattern = re.compile(_TOKEN)
        self.depth = self.start = self.end = 0
        self.kind = self.token = ""
        self.advance()

    def advance(self) -> str:
        """Move to the next token, and return the one that was current."""
        passed = self.token
        match = self.pattern.match(self.text, self.end)
        assert match and match.lastgroup
        self.kind = match.lastgroup
        self.token = "^" if match[self.kind] == "**" else match[self.kind]
        self.start, self.end = match.span(self.kind)
        return passed

    def refuse(self, advice: str = "") -> NoReturn:
        found = "end" if self.kind == "end" else repr(self.token)
        advice = advice or _ADVICE.get(self.token, "")
        if not advice and self.kind in ("name", "number", "unknown"):
            advice = "; a name with spaces or symbols needs `backticks`"
        before = self.text[max(0, self.start - 40) : self.start]
        raise ValueError(f"cannot read the formula or expression: unexpected {found} after {before!r}{advice}")

    def expect(self, token: str) -> None:
        if self.token != token:
            self.refuse(f"; {token!r} is missing" if self.kind == "end" else "")
        self.advance()

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ValueError(f"the formula or expression is nested more than {MAX_NESTING} deep")

    def level(self) -> int:
        return precedence(self.token) if self.kind == "operator" else 0

    def expression(self, lowest: int) -> Expr:
        depth = self.depth
        self.deepen()
        left = self.operand()
        while (level := self.level()) >= lowest:
            operators: list[str] = []
            operands = [left]
            while self.level() == level:
                if operators and self.token in COMPARISONS:
                    self.refuse("; join comparisons with &")
                operators.append(self.advance())
                operands.append(self.expression(level if operators[-1] == "^" else level + 1))
            left = Expr("chain", tuple(operators), tuple(operands))
            self.deepen()
        self.depth = depth
        return left

    def operand(self) -> Expr:
        if self.kind == "operator" and self.token in PREFIX_PRECEDENCE:
            operator = self.advance()
            return Expr("prefix", operator, (self.expression(PREFIX_PRECEDENCE[operator] + 1),))
        tree = self.atom()
        while self.token in ("$", "[", "[["):
            self.deepen()
            opener = self.advance()
            if opener == "$":
                if self.kind not in ("name", "quoted", "string"):
                    self.refuse()
                member = self.advance() if self.kind == "name" else _unquote(self.advance())
                tree = Expr("chain", ("$",), (tree, Expr("name", member)))
                continue
            subscripts, keywords = self.arguments("]")
            if opener == "[[":
                self.expect("]")
            tree = Expr("index", opener, (tree, *subscripts), (None, *keywords))
        return tree

    def atom(self) -> Expr:
        kind = self.kind
        if kind == "number":
            digits = self.advance()
            number = float(digits.removesuffix("L"))
            if math.isinf(number):
                return Expr("constant", "Inf")
            is_integer = digits.endswith("L") and number.is_integer()
            return Expr("integer", int(number)) if is_integer else Expr("number", number)
        if kind == "string":
            return Expr("string", _unquote(self.advance()))
        if kind in ("name", "quoted"):
            name = self.advance() if kind == "name" else _unquote(self.advance())
            if self.token == "(":
                self.advance()
                return Expr("call", name, *self.arguments(")"))
            if kind == "name" and (constant := _PYTHON_CONSTANTS.get(name, name)) in CONSTANTS:
                return Expr("constant", constant)
            return Expr("name", name)
        if self.token == "(":
            self.advance()
            inner = self.expression(1)
            self.expect(")")
            return Expr("group", None, (inner,))
        if self.token not in ("[", "[["):
            self.refuse()
        self.end = self.start + 1
        self.advance()
        items, _ = self.arguments("]")
        return call_of("list" if any(item.kind == "call" and item.value == "c" for item in items) else "c", *items)

    def arguments(self, closer: str) -> tuple[tuple[Expr, ...], tuple[str | None, ...]]:
        args: list[Expr] = []
        keywords: list[str | None] = []
        while self.token != closer:
            if args:
                self.expect("," if self.kind != "end" else closer)
            is_omitted = closer == "]" and self.token in (",", "]")
            arg, keyword = Expr("verbatim", "") if is_omitted else self.expression(1), None
            if self.token == "=" and arg.kind in ("name", "string"):
                self.advance()
                keyword, arg = arg.value, self.expression(1)
            args.append(arg)
            keywords.append(keyword)
        self.advance()
        return tuple(args), tuple(keywords)
