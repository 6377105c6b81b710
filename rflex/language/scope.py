"""The caller's variables, where a formula looks for names that are not columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from types import FrameType, ModuleType
from typing import Any

from rflex.language.frames import Home, Namespaces, Unusable, visible_namespaces
from rflex.language.snapshot import Snapshot


class Scope:
    """Namespaces from the innermost outwards. Python's builtins are never among them.

    `homes` says whose each namespace is, and `origins` from which home each variable that a fit used has come.
    """

    homes: Sequence[Home]
    origins: Mapping[str, Home] = {}

    def __init__(self, *namespaces: Mapping[str, object]) -> None:
        self.namespaces = namespaces
        self.homes = [None] * len(namespaces)
        self.used: dict[str, object] = {}

    @classmethod
    def of(cls, frame: FrameType, formula: object = None) -> "Scope":
        running = RunningScope(frame, formula if isinstance(formula, str) else None)
        scope = cls(*running.namespaces)
        scope.homes = running.homes
        return scope

    def find(self, name: str, function: bool = False, keys: Sequence[str] = ()) -> Any:
        """The innermost data, or function, of that name. As in R, neither hides the other. Raises KeyError.

        `keys` says that only `name$key1$key2` is wanted, so that the rest of a dict is not kept.
        """
        for position, namespace in enumerate(self.namespaces):
            if name not in namespace:
                continue
            value = namespace[name]
            if isinstance(value, Unusable):
                raise ValueError(f"{name!r} {value.reason.format(name)}")
            is_function = callable(value) and not hasattr(value, "__len__")
            if is_function == function and not isinstance(value, ModuleType | type):
                self.used[name] = _with_part(self.used.get(name), value, keys)
                if home := self.homes[position]:
                    self.origins = {**self.origins, name: home}
                return value
        raise KeyError(name)

    def at_home(self, name: str, home: Home, default: object) -> object:
        """The value that a variable of one particular function or module has now, if that is in sight."""
        for own, namespace in zip(self.homes, self.namespaces):
            if home and own == home and name in namespace:
                return namespace[name]
        return default

    def home_of(self, name: str) -> Home:
        return next((home for home, namespace in zip(self.homes, self.namespaces) if name in namespace), None)

    def kept(self) -> "Scope":
        """What outlives the fit: the values that it used, as they are now."""
        scope = Scope(Snapshot(self.used).values if self.used else {})
        scope.origins = self.origins
        return scope

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, homes=[None] * len(state["namespaces"]))

    def before(self, caller: "Scope | None") -> "Scope":
        """For a further fit on the same values. The `caller` supplies the names that are new."""
        scope = Scope(*self.namespaces, *(caller.namespaces if caller else ()))
        scope.homes = [*self.homes, *(caller.homes if caller else ())]
        scope.origins = self.origins
        return scope

    def renewed(self, caller: "Scope", typed: Collection[str]) -> "Scope":
        """For `update`. Names just `typed` are the caller's; the rest are read again where they came from, or stand."""
        inherited = {name: value for name, value in self.items() if name not in typed}
        scope = Scope({name: caller.at_home(name, self.origins.get(name), value) for name, value in inherited.items()})
        scope.origins = self.origins
        return scope.before(caller).before(self)

    def items(self) -> Iterator[tuple[str, object]]:
        for namespace in self.namespaces:
            # A copy, because another thread may be assigning to the module's variables.
            yield from list(namespace.items())


class RunningScope(Scope):
    """That of a call which has not yet returned. Most fits need nothing from it, so it is sought on demand."""

    def __init__(self, frame: FrameType, formula: str | None) -> None:
        self._frame, self._formula, self.used = frame, formula, {}

    @cached_property
    def _visible(self) -> Namespaces:
        return visible_namespaces(self._frame, self._formula)

    @cached_property
    def namespaces(self) -> tuple[Mapping[str, object], ...]:  # type: ignore[override]
        return tuple(namespace for _, namespace in self._visible)

    @cached_property
    def homes(self) -> Sequence[Home]:  # type: ignore[override]
        return [home for home, _ in self._visible]


def _with_part(kept: object, value: object, keys: Sequence[str]) -> object:
    """What is `kept` of a nested dict, together with the part of it that `keys` lead to."""
    if not keys or not isinstance(value, Mapping) or kept is value:
        return value
    parts = dict(kept) if isinstance(kept, Mapping) else {}
    return parts | {key: _with_part(parts.get(key), value[key], keys[1:]) for key in value if str(key) == keys[0]}
