"""The caller's variables, where a formula looks for names that are not columns."""

from collections.abc import Iterator, Mapping
from types import FrameType, ModuleType
from typing import Any

_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class Scope:
    """Namespaces from the innermost outwards. Python's builtins are never among them."""

    def __init__(self, *namespaces: Mapping[str, Any]) -> None:
        self.namespaces = namespaces
        self.used: dict[str, Any] = {}

    @classmethod
    def of(cls, frame: FrameType) -> "Scope":
        namespaces = [frame.f_locals]
        # A comprehension has a frame of its own, but the user thinks of the enclosing function's variables.
        while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back and frame.f_back.f_globals is frame.f_globals:
            frame = frame.f_back
            namespaces.append(frame.f_locals)
        if namespaces[-1] is not frame.f_globals:
            namespaces.append(frame.f_globals)
        return cls(*namespaces)

    def find(self, name: str, function: bool = False) -> Any:
        """The innermost data, or function, of that name. As in R, neither hides the other. Raises KeyError."""
        for namespace in self.namespaces:
            if name in namespace:
                value = namespace[name]
                is_function = callable(value) and not hasattr(value, "__len__")
                if is_function == function and not isinstance(value, ModuleType | type):
                    self.used[name] = value
                    return value
        raise KeyError(name)

    def items(self) -> Iterator[tuple[str, Any]]:
        for namespace in self.namespaces:
            # A copy, because another thread may be assigning to the module's variables.
            yield from list(namespace.items())
