"""Which of Python's running frames hold the variables that the author of a formula can see."""

import inspect
import re
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

from rflex.language.snapshot import holds_all_of

_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_TAKES_STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_STANDARD_LIBRARY = inspect.__file__.removesuffix("inspect.py")
_MAX_FORMULAS = 100  # a longer list among a function's arguments is taken for data
_FORWARDS_CALLS: dict[str, bool] = {}  # by the path of a module

Home = CodeType | int | None  # a function's code, or the identity of a module's namespace
Namespaces = list[tuple[Home, Mapping[str, object]]]


class Unusable(NamedTuple):
    """Stands for a variable whose value cannot be told."""

    reason: str


_OUT_OF_REACH = Unusable(
    "may belong to an enclosing function that has returned or runs in another thread, where a formula cannot see it; "
    "give the inner function the argument {0}={0}"
)
_AMBIGUOUS = Unusable("has one value where the formula was written and another where it is fitted; rename one of them")


def visible_namespaces(caller: FrameType | None, formula: str | None = None) -> Namespaces:
    """The namespaces round the user's line that led to a call, from the innermost outwards."""
    frame = _users_frame(caller, formula)
    if frame is None:
        return []
    found = [_own_namespace(frame)]
    if "<" in frame.f_code.co_qualname and frame.f_code.co_name != "<module>":
        found += _enclosing(frame)
    if formula is not None:
        found = _with_author(frame, found, formula)
    if all(variables is not frame.f_globals for _, variables in found):
        found.append((id(frame.f_globals), frame.f_globals))
    return found


def own_namespaces(frame: FrameType) -> Namespaces:
    """Those that its code can name."""
    own, module = _own_namespace(frame), frame.f_globals
    return [own] if own[1] is module else [own, (id(module), module)]


def types_arguments(frame: FrameType, callees: set[str]) -> bool:
    """Whether it is a user's code that calls one of these names itself, and hands on no `*args` or `**kwargs`."""
    code = frame.f_code
    is_named = not (callees.isdisjoint(code.co_names) and callees.isdisjoint(code.co_varnames + code.co_freevars))
    return is_named and not code.co_flags & _TAKES_STARRED and not _forwards_calls(frame)


def _own_namespace(frame: FrameType) -> tuple[Home, Mapping[str, object]]:
    variables = frame.f_locals
    return id(variables) if frame.f_code.co_name == "<module>" else frame.f_code, variables


def _with_author(frame: FrameType, found: Namespaces, formula: str) -> Namespaces:
    """A formula that a function was given sees the variables of whoever gave it, as an R formula does."""
    for home, variables in found:
        if isinstance(home, CodeType) and _is_argument(formula, home, variables):
            while frame.f_code is not home and frame.f_back:
                frame = frame.f_back
            authors = visible_namespaces(frame.f_back, formula)
            own = variables.keys() - _parameters(home)
            for name in own and own.intersection(re.findall(r"[\w.]+", formula)):
                theirs = next((values[name] for _, values in authors if name in values), None)
                if _is_data(theirs) and not holds_all_of(theirs, variables[name]):
                    found = [(None, {name: _AMBIGUOUS}), *found]
            return found + authors
    return found


def _is_data(value: object) -> bool:
    return value is not None and not callable(value) and not isinstance(value, ModuleType | Unusable)


def _parameters(code: CodeType) -> tuple[str, ...]:
    starred = (code.co_flags & _TAKES_STARRED).bit_count()
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def _is_argument(text: str, code: CodeType, variables: Mapping[str, object]) -> bool:
    for name in _parameters(code):
        value = variables.get(name)
        parts = value.values() if type(value) is dict else value if isinstance(value, list | tuple) else (value,)
        if len(parts) <= _MAX_FORMULAS and any(part is text for part in parts):
            return True
    return False


def _users_frame(frame: FrameType | None, formula: str | None) -> FrameType | None:
    while frame is not None and _forwards_calls(frame) and not (formula and formula in frame.f_code.co_consts):
        # Above a forked worker lie its parent's frames, as they were at the fork.
        frame = None if frame.f_code.co_name == "_bootstrap" else frame.f_back
    return frame


def _forwards_calls(frame: FrameType) -> bool:
    """Whether this is rflex itself, or an installed library that knows nothing of it, such as joblib or pandas."""
    path = frame.f_code.co_filename
    if path not in _FORWARDS_CALLS:
        is_installed = "-packages" in path or path.startswith((_STANDARD_LIBRARY, "<frozen "))
        is_ours = str(frame.f_globals.get("__name__")).startswith("rflex.") and not path.startswith("<")
        _FORWARDS_CALLS[path] = is_ours or (is_installed and not any(map(_is_from_rflex, [*frame.f_globals.values()])))
    return _FORWARDS_CALLS[path] and "rflex" not in frame.f_code.co_names


def _is_from_rflex(value: object) -> bool:
    source = value.__name__ if type(value) is ModuleType else value.__module__ if type(value) is FunctionType else ""
    return str(source).partition(".")[0] == "rflex"


def _enclosing(frame: FrameType) -> Namespaces:
    """Python gives a nested function only the variables that its code names, and a formula is no code."""
    code, running = frame.f_code, []
    outer = frame.f_back
    while outer is not None:
        if outer.f_globals is frame.f_globals and _may_enclose(outer.f_code, code) and _path(outer.f_code, code):
            running.append(outer)
        outer = outer.f_back
    outermost = running[-1].f_code if running else code
    if "." in outermost.co_qualname and "<" in outermost.co_qualname:
        definition = _definition(outermost.co_qualname, frame.f_globals)
        if definition is None or not _path(definition, code):
            # There is no telling which of the module's variables the enclosing function hides.
            return [*map(_own_namespace, running), (None, dict.fromkeys(frame.f_globals, _OUT_OF_REACH))]
        outermost = definition
    namespaces = []
    for parent in reversed(_path(outermost, code)[:-1]):
        if live := next((outer for outer in running if outer.f_code is parent), None):
            namespaces.append(_own_namespace(live))
        elif parent.co_flags & inspect.CO_OPTIMIZED:
            namespaces.append((None, dict.fromkeys(parent.co_varnames + parent.co_cellvars, _OUT_OF_REACH)))
    return namespaces


def _may_enclose(outer: CodeType, inner: CodeType) -> bool:
    is_comprehension = inner.co_name in _COMPREHENSIONS
    if outer.co_name == "<module>":
        return is_comprehension and "." not in inner.co_qualname
    is_seen = is_comprehension or bool(outer.co_flags & inspect.CO_OPTIMIZED)  # a method does not see its class's body
    return is_seen and inner.co_qualname.startswith(outer.co_qualname + ".")


def _path(outer: CodeType, inner: CodeType) -> list[CodeType]:
    """The code objects from `outer` down to `inner`; none if it is not written there."""
    if outer is inner:
        return [inner]
    paths: Iterator[list[CodeType]] = (_path(part, inner) for part in outer.co_consts if type(part) is CodeType)
    return next(([outer, *path] for path in paths if path), [])


def _definition(qualified_name: str, module: Mapping[str, object]) -> CodeType | None:
    """The code of the module's function or method in which something is nested."""
    first, *members = qualified_name.partition(".<")[0].split(".")
    found = module.get(first)
    for member in members:
        found = inspect.getattr_static(found, member, None)
    found = found.fget if isinstance(found, property) else found.__func__ if isinstance(found, classmethod) else found
    return getattr(inspect.unwrap(found), "__code__", None) if callable(found) else None
