"""The text of a call in the caller's file, provided that the file still says what was run."""

import ast
import dis
import functools
import itertools
import linecache
import os
from types import CodeType

Span = tuple[int, int, int, int]  # the first line and column, and the last
_TELLING_INSTRUCTIONS = ("LOAD_", "KW_NAMES", "BINARY_OP", "COMPARE_OP", "UNARY_")


def typed_call(code: CodeType, offset: int) -> ast.Call | None:
    """The call that `code` makes at `offset`; None if its text is lost or has been edited."""
    first, last, start, end = next(itertools.islice(code.co_positions(), offset // 2, None))
    if first is None or last is None or start is None or end is None:
        return None
    span, path = (first, start, last, end), code.co_filename
    # Newer Pythons file what was typed at the prompt under its code, and have no public way to ask for it.
    lines = linecache.getlines(path) or getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    node = _checked(code, span, _text(lines, span))
    if node is None and os.path.isfile(path):
        node = _checked(code, span, _text(linecache.updatecache(path), span))
    return node


def _text(lines: list[str], span: Span) -> bytes:
    first, start, last, end = span
    parts = [line.encode() for line in lines[first - 1 : last]] or [b""]
    return b"".join([*parts[:-1], parts[-1][:end]])[start:]


@functools.lru_cache(maxsize=64)
def _checked(code: CodeType, span: Span, text: bytes) -> ast.Call | None:
    """The text must compile to the names, constants and operators that were run. It is never run itself."""
    try:
        tree = ast.parse(text, mode="eval")
        if not isinstance(tree.body, ast.Call):
            return None
        written = [word for _, word in _words(compile(tree, "", "eval"))]
    except (SyntaxError, ValueError):
        return None
    ran = [word for place, word in _words(code) if span[:2] <= place[:2] and place[2:] <= span[2:]]
    return tree.body if ran == written else None


@functools.lru_cache(maxsize=16)
def _words(code: CodeType) -> list[tuple[Span, str]]:
    words = []
    for step, following in itertools.pairwise(dis.get_instructions(code)):
        if following.opname == "RETURN_VALUE":  # the None that follows a last statement has that statement's span
            continue
        if step.opname.startswith(_TELLING_INSTRUCTIONS) and step.opname != "LOAD_CLOSURE" and step.positions:
            first, last, start, end = (number or 0 for number in step.positions)
            value = code.co_consts[step.arg or 0] if step.opname == "KW_NAMES" else step.argval
            for part in value if isinstance(value, tuple) else [value]:
                if not isinstance(part, CodeType | frozenset):
                    words.append(((first, start, last, end), repr(part)))
    return words
