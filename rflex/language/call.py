"""The call that made a model: its `Call:` text, and the means to run it again with changes."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, Concatenate, ParamSpec, TypeVar

from rflex.arguments import keyword_names, refuse_unknown
from rflex.language.call_site import CallSite, literal, r_name
from rflex.language.deparse import deparse_lines
from rflex.language.expression import Expr, call_of, symbol
from rflex.language.frames import Home
from rflex.language.parse import parse
from rflex.language.scope import RunningScope, Scope
from rflex.language.snapshot import Snapshot, has_gained_columns, holds_all_of
from rflex.prompt import shorten_traceback

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MOST_OPTION_VALUES = 20
_FITTERS: dict[str, Callable[..., object]] = {}


class Call:
    """One call of a fitting function.

    `arguments` holds those that were given, in the order typed, under their Python names. `scope` holds the caller's
    variables while the fit runs, and afterwards those that it used. A fitting function may reassign the attributes that
    shape the text: `shown_as`, R's name for the function; `order`, R's order of the arguments, where "..." stands for
    all others in the order typed; and `renamed`, such as {"formula": "x", "data": "y"}, which `order` then refers to.

    The caller may change the objects in `arguments` after the fit; `as_fitted` gives them as they were.
    """

    _snapshot: Snapshot | None = None
    _data_variable: tuple[str, Home] | None = None

    def __init__(self, function: str, arguments: dict[str, Any], scope: Scope, order: Sequence[str] = ("...",)) -> None:
        self.function = function
        self.arguments = arguments
        self.scope = scope
        self.shown_as = r_name(function)
        self.order = order
        self.renamed: Mapping[str, str] = {}
        self._expressions: dict[str, Expr] = {}
        self._unread: tuple[CallSite, int] | None = None

    @classmethod
    def capture(
        cls,
        function: Callable[..., object],
        frame: FrameType,
        positional: Mapping[str, object],
        named: Mapping[str, object],
        with_scope: bool = False,
    ) -> "Call":
        """The call of `function` that `frame` is making, with its arguments by name. Its scope ends when it does."""
        arguments = {**positional, **named}
        formula = text if isinstance(text := arguments.get("formula"), str) else None
        call = cls(function.__name__, arguments, RunningScope(frame, formula) if with_scope else Scope())
        site = CallSite(frame, function, arguments.values(), formula)
        call._unread, call._data_variable = (site, len(positional)), site.variables.get(id(arguments.get("data")))
        return call

    @property
    def expressions(self) -> dict[str, Expr]:
        """Each argument as R would show it, under its Python name. It may be edited."""
        if unread := self._unread:
            site, n_positional = unread
            items = list(self.arguments.items())
            self._expressions = site.expressions(items[:n_positional], dict(items[n_positional:]))
            self._unread = None
        return self._expressions

    @property
    def as_fitted(self) -> Mapping[str, Any]:
        """The arguments as they were at the fit."""
        if self._snapshot is None:
            return self.arguments
        if not self._snapshot.is_intact():
            raise ValueError("an array given to the fit has been changed since; fit again, or fit to a copy of it")
        return self._snapshot.values

    def altered(self) -> Iterator[str]:
        """The arguments that the caller has changed in place since the fit."""
        if snapshot := self._snapshot:
            is_intact = snapshot.is_intact()
            for name, value in snapshot.values.items():
                if not holds_all_of(self.arguments[name], value) or (not is_intact and name in ("data", "x", "y")):
                    yield name

    def tree(self) -> Expr:
        """The whole call in R's spelling and order."""
        given = {self.renamed.get(name, name): tree for name, tree in self.expressions.items()}
        others = [name for name in given if name not in self.order]
        order = self.order if "..." in self.order else (*self.order, "...")
        names = [name for slot in order for name in (others if slot == "..." else [slot]) if name in given]
        return call_of(self.shown_as, named={r_name(name): given[name] for name in names})

    def lines(self, cutoff: int = 60) -> list[str]:
        return deparse_lines(self.tree(), cutoff)

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join(self.lines())

    __repr__ = r_text

    def changed(
        self, changes: Mapping[str, object], expressions: Mapping[str, Expr] | None = None, caller: Scope | None = None
    ) -> "Call":
        """A copy with arguments replaced, added or, where None, removed. `expressions` says how to show them.

        It fits to the values that this call had. A `caller` supplies further variables, and columns added to the data.
        """
        call = copy.copy(self)
        call.arguments, call._expressions = dict(self.arguments), dict(self.expressions)
        values = dict(self._snapshot.values if self._snapshot else self.arguments)
        if caller and "data" in values and has_gained_columns(self.arguments["data"], values["data"]):
            values["data"] = self.arguments["data"]
        stored_as = {shown: name for name, shown in self.renamed.items() if name in self.expressions}
        for given, value in changes.items():
            name = stored_as.get(given, given)
            call.arguments[name] = values[name] = value
            call._expressions[name] = (expressions or {}).get(given) or _shown(given, value)
            if value is None:
                del call.arguments[name], call._expressions[name], values[name]
        call._unread = None
        call._snapshot = Snapshot(values)
        if self._snapshot:
            call._snapshot.watch_too(self._snapshot)
        call.scope = self.scope.before(caller)
        return call

    def updated(
        self, by: "Call", changes: Mapping[str, object], expressions: Mapping[str, Expr], typed: Collection[str]
    ) -> "Call":
        """As `changed`, but on the caller's values as they are now, as R's `update`. `typed` are the names in `by`."""
        call = copy.copy(self)
        call._expressions, call._unread, call._snapshot = self.expressions, None, None
        if "data" in changes:
            call._data_variable = by._data_variable
        elif "data" in self.arguments:
            call.arguments = self.arguments | {"data": self._data_now(by.scope)}
        call.scope = self.scope.renewed(by.scope, typed)
        return call.changed(changes, expressions)

    def _data_now(self, caller: Scope) -> object:
        data = self.arguments["data"]
        name, home = self._data_variable or ("", None)
        now = caller.at_home(name, home, data)
        if now is data or self.expressions["data"] != symbol(name) or type(now) is not type(data):
            return data
        if not holds_all_of(now, data):
            # R would take the new table. That is meant after d = d.dropna(), and is not after a loop over tables.
            raise ValueError(f"{name!r} now holds other data than at the fit; say which to use with data=")
        return now

    def __copy__(self) -> "Call":
        call = object.__new__(Call)
        call.__dict__.update(self.__dict__)
        return call

    def __deepcopy__(self, memo: dict[int, object]) -> "Call":
        """Unlike a pickle, a copy still refers to the caller's data."""
        return self.changed({})

    def run(self) -> Any:
        """Fit again."""
        fitter = _FITTERS[self.function]
        known = keyword_names(fitter)
        lost = [name for name in self.expressions if name not in self.arguments and name in (known or ())]
        if lost:
            wanted = " and ".join(f"{self.renamed.get(name, name)}=" for name in lost)
            raise ValueError(f"a saved model does not hold all of its call's arguments; pass {wanted} again")
        if known is not None:
            refuse_unknown(self.arguments, known, f"{self.function}()")
        return self._invoke(fitter, (), self.as_fitted)

    def _invoke(self, fitter: Callable[..., Result], args: Sequence[object], kwargs: Mapping[str, object]) -> Result:
        try:
            return fitter(self, *args, **kwargs)
        finally:
            self.scope = self.scope.kept()

    def stored_fields(self) -> dict[str, Any]:
        """The data, and the caller's frames and functions, stay behind."""
        arguments = self._snapshot.values if self._snapshot else self.arguments
        return {
            "function": self.function,
            "shown_as": self.shown_as,
            "order": tuple(self.order),
            "renamed": dict(self.renamed),
            "expressions": self.expressions,
            "arguments": Dispensable({name: value for name, value in arguments.items() if _travels(value, name)}),
            "variables": Dispensable({name: value for name, value in self.scope.items() if _travels(value)}),
        }

    @classmethod
    def from_stored(
        cls,
        function: str,
        shown_as: str,
        order: Sequence[str],
        renamed: Mapping[str, str],
        expressions: dict[str, Expr],
        arguments: Mapping[str, object],
        variables: Mapping[str, object],
    ) -> "Call":
        call = cls(function, dict(arguments), Scope(dict(variables)), order)
        call.shown_as, call.renamed, call._expressions = shown_as, renamed, expressions
        return call

    def __reduce__(self) -> tuple[Callable[[], "Call"], tuple[()]]:
        return functools.partial(Call.from_stored, **self.stored_fields()), ()

    def without_rows(self, n_rows: int) -> "Call":
        """The call as it is stored, less every value that may have something for each row."""
        fields = self.stored_fields()
        most = min(n_rows - 1, _MOST_OPTION_VALUES)
        for part in "arguments", "variables":
            fields[part] = {name: value for name, value in fields[part].items() if _is_option(value, most)}
        return Call.from_stored(**fields)


class Dispensable(dict[str, object]):
    """Values that only `update` needs. A file leaves out those that it cannot hold, and `update` asks for them."""


def _is_option(value: object, most_values: int) -> bool:
    if isinstance(value, Mapping):
        return all(_is_option(item, most_values) for item in value.values())
    if isinstance(value, list | tuple):
        return len(value) <= most_values and all(_is_option(item, most_values) for item in value)
    return isinstance(value, str) or not (hasattr(value, "__len__") or hasattr(value, "state"))


def _shown(name: str, value: object) -> Expr:
    return parse(value) if name == "formula" and isinstance(value, str) else literal(value) or symbol(r_name(name))


def _travels(value: object, argument: str = "") -> bool:
    texts = value if isinstance(value, list | tuple) else [value]
    if argument in ("data", "x", "y") or (argument == "formula" and not all(isinstance(t, str) for t in texts)):
        return isinstance(value, bool)  # rpart's and lm's x=True and y=False hold no data
    if isinstance(value, Mapping | list | tuple):
        return all(map(_travels, value.values() if isinstance(value, Mapping) else value))
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        return str(getattr(value, "__module__", "")).startswith("rflex.")
    return not hasattr(type(value), "columns")


def fitting_function(
    order: str = "...", shown_as: str | None = None
) -> Callable[[Callable[Concatenate[Call, Parameters], Result]], Callable[Parameters, Result]]:
    """Make `def model(call, /, formula, data=None, *, ...)` a public function that is handed its own `Call`.

    `order` lists the Python names of the arguments as R's `Call:` line orders them, separated by spaces.
    """

    def decorate(fitter: Callable[Concatenate[Call, Parameters], Result]) -> Callable[Parameters, Result]:
        name, code, known, slots = fitter.__name__, fitter.__code__, keyword_names(fitter), tuple(order.split())
        positional = code.co_varnames[1 : code.co_argcount]
        _FITTERS[name] = fitter

        @functools.wraps(fitter)
        def front_door(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            try:
                if len(args) > len(positional):
                    first = " and ".join(positional)
                    raise TypeError(f"{name}() takes only {first} by position; name the other arguments")
                if known is not None and not known.issuperset(kwargs):
                    refuse_unknown(kwargs, known, f"{name}()")
                call = Call.capture(front_door, sys._getframe(1), dict(zip(positional, args)), kwargs, with_scope=True)
                call.order, call.shown_as = slots, shown_as or call.shown_as
                call._snapshot = Snapshot(call.arguments)
                return call._invoke(fitter, args, kwargs)
            except Exception as error:
                shorten_traceback(error)
                raise

        signature = inspect.signature(fitter)
        shown = signature.replace(parameters=list(signature.parameters.values())[1:])
        front_door.__dict__["__signature__"] = shown
        return front_door

    return decorate


def argument_expressions(function: Callable[..., object], values: Sequence[object], depth: int = 1) -> list[Expr]:
    """What the user typed for the positional `values` of `function`, for `AIC(a, b)` or `table(pred, truth)`.

    Call it from `function` itself; `depth` counts the frames from there to the user, so it is 2 under `@public`.
    """
    positional = {f"..{position + 1}": value for position, value in enumerate(values)}
    return list(Call.capture(function, sys._getframe(depth + 1), positional, {}).expressions.values())
