"""An expression tree as R prints it."""

import re
import sys

from rflex.formatting.numbers import number_text
from rflex.language.expression import RESERVED, Expr
from rflex.language.parse import NAME

_TIGHT = frozenset({"/", "^", ":", "%%", "%/%", "$"})
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})
_NEEDS_BACKTICKS = RESERVED | {"True", "False", "None"}


def deparse(expr: Expr, integer_suffix: bool = True) -> str:
    """The text on one line. Labels of terms leave out the `L` of integers."""
    if expr.kind == "name":
        return backticked(expr.value)
    return _Writer(sys.maxsize, integer_suffix).finish(expr)[0]


def deparse_lines(expr: Expr, cutoff: int = 60) -> list[str]:
    """The text broken as in R's `Call:` lines: at the first chance after `cutoff` bytes, trailing spaces kept."""
    return _Writer(cutoff, True).finish(expr)


def backticked(name: str) -> str:
    """A name as it must be typed in a formula."""
    is_plain = re.fullmatch(NAME, name) and not name.startswith("_") and name not in _NEEDS_BACKTICKS
    return name if is_plain else _quoted(name, "`")


def _quoted(text: str, mark: str) -> str:
    return mark + text.translate(_ESCAPES).replace(mark, "\\" + mark) + mark


class _Writer:
    def __init__(self, cutoff: int, integer_suffix: bool) -> None:
        self.cutoff = cutoff
        self.integer_suffix = integer_suffix
        self.lines: list[list[str]] = [[]]
        self.width = self.indent = 0

    def finish(self, expr: Expr) -> list[str]:
        self.node(expr)
        return ["".join(pieces) for pieces in self.lines]

    def write(self, text: str) -> None:
        self.lines[-1].append(text)
        self.width += len(text.encode(errors="replace"))

    def may_break(self, is_indented: bool) -> bool:
        """Break a full line, indenting unless that has been done; return whether it has been done now."""
        if self.width <= self.cutoff:
            return is_indented
        self.indent += not is_indented
        self.lines.append([])
        self.width = 0
        self.write(" " * (4 * min(self.indent, 4) + 2 * max(self.indent - 4, 0)))
        return True

    def node(self, expr: Expr) -> None:
        kind, value, args, keywords = expr
        if kind == "name":
            self.write(backticked(value))
        elif kind == "number":
            self.write(number_text(value))
        elif kind == "integer":
            self.write(f"{value}L" if self.integer_suffix else f"{value}")
        elif kind == "string":
            self.write(_quoted(value, '"'))
        elif kind == "call":
            self.write(value if re.fullmatch(f"{NAME}:::?{NAME}", value) else backticked(value))
            self.arguments("(", args, keywords, ")")
        elif kind == "index":
            self.node(args[0])
            self.arguments(value, args[1:], keywords[1:], "]" * len(value))
        elif kind == "chain":
            self.chain(value, args)
        elif kind == "prefix":
            self.write(value)
            self.node(args[0])
        elif kind == "group":
            self.write("(")
            self.node(args[0])
            self.write(")")
        else:
            self.write(value)

    def chain(self, operators: tuple[str, ...], operands: tuple[Expr, ...]) -> None:
        self.node(operands[0])
        for operator, operand in zip(operators, operands[1:]):
            self.write(operator if operator in _TIGHT else f" {operator} ")
            is_indented = operator not in _TIGHT and self.may_break(False)
            self.node(operand)
            self.indent -= is_indented

    def arguments(self, opener: str, args: tuple[Expr, ...], keywords: tuple[str | None, ...], closer: str) -> None:
        self.write(opener)
        is_indented = False
        for position, (keyword, arg) in enumerate(zip(keywords, args)):
            if position:
                self.write(", ")
                is_indented = self.may_break(is_indented)
            if keyword is not None:
                self.write(f"{backticked(keyword)} = ")
            self.node(arg)
        self.indent -= is_indented
        self.write(closer)
