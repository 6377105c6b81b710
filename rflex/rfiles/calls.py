"""A model's `call`: its text, and the arguments with which `update` fits again."""

import contextlib
import keyword
from collections.abc import Mapping

from rflex.design.evaluate import evaluate_argument
from rflex.design.frame import FrameSpec
from rflex.language.call import Call
from rflex.language.call_site import R_TEXT_ARGUMENTS
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, names_in
from rflex.language.scope import Scope
from rflex.rfiles.expressions import expression
from rflex.rfiles.objects import RObject

_CONSTANT_MAKERS = (None, "c", "list")


def read_call(model: RObject, function: str, spec: FrameSpec, known: Mapping[str, object] | None = None) -> Call:
    """`known` are the values of arguments that the model's other components tell. `update` asks for what is missing."""
    saved = model.get("call")
    tree = expression(saved) if saved.kind == "call" else Expr("call", function)
    expressions = {
        _python_name(name or f"..{position + 1}"): arg
        for position, (name, arg) in enumerate(zip(tree.keywords, tree.args))
    }
    values = {**(known or {}), **({} if spec.is_xy else {"formula": deparse(spec.terms.expanded)})}
    arguments = {name: value for name, value in values.items() if name in expressions}
    for name, arg in expressions.items():
        if name in arguments or not _is_whole(arg):
            continue
        if name in R_TEXT_ARGUMENTS or (name == "na_action" and arg.kind == "name"):
            arguments[name] = deparse(arg)
        elif _is_constant(arg):
            with contextlib.suppress(ValueError, TypeError, NotImplementedError):
                arguments[name] = evaluate_argument(arg, Scope())
    shown_as = tree.value if tree.kind == "call" else function
    return Call.from_stored(function, shown_as, ("...",), {}, expressions, arguments, {})


def _python_name(name: str) -> str:
    return name.replace(".", "_") + "_" * keyword.iskeyword(name)


def _is_whole(expr: Expr) -> bool:
    return not (expr.kind == "verbatim" and expr.value) and all(map(_is_whole, expr.args))


def _is_constant(expr: Expr) -> bool:
    """Without a sequence, which a few bytes could make vast."""
    is_plain = expr.kind not in ("chain", "index") and function_name(expr) in _CONSTANT_MAKERS
    return is_plain and {*names_in(expr)} <= {"T", "F"} and all(map(_is_constant, expr.args))
