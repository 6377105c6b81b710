"""What a formula's variables need at prediction beyond new rows: fitted transforms, constants and users' functions."""

import inspect
from collections.abc import Iterator

import numpy as np

from rflex.columns.column import INTEGER, NUMERIC, ORDINAL, Column, ColumnType
from rflex.columns.reading import read_column
from rflex.columns.source import Source
from rflex.design.calls import USE_CODES, bind_arguments
from rflex.design.context import BASE_VARIABLES, CallersValue
from rflex.design.evaluate import Evaluator
from rflex.design.frame import FrameSpec
from rflex.design.functions import FUNCTIONS, SUMMARIES
from rflex.design.terms import Variable
from rflex.design.transforms import TRANSFORMS, State
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, names_in, symbol
from rflex.language.scope import Scope
from rflex.rfiles.expressions import expression
from rflex.rfiles.objects import NUMBER_KINDS, RObject, require
from rflex.rfiles.values import cells

_MOST_CONSTANT_VALUES = 100  # a longer vector is taken for a column of the fit
_ANY_ROWS = Column(np.array([0.0, 1.0]))
_FACTORS = ("factor", "as.factor", "ordered", "as.ordered", "droplevels")


class _Unknown(ValueError):
    """The file does not hold what a call needs."""


class Recollection:
    """Fills a spec's memory as a fit would have. A variable for which that cannot be done is refused at prediction."""

    def __init__(self, spec: FrameSpec, environment: RObject, caller: Scope) -> None:
        self.spec, self.environment, self.caller = spec, environment, caller
        self.refusals: dict[Expr, str] = {}
        self.columns = {variable.expr.value for variable in spec.terms.variables if variable.expr.kind == "name"}

    def add(self, variable: Variable, replayed: RObject) -> None:
        """`replayed` is the variable's entry in R's `predvars`, which holds the numbers of an outermost transform."""
        if variable.expr.kind == "name":
            return
        try:
            self._find_constants(variable.expr)
            kind, name = self.spec.types[variable.expr], function_name(variable.expr)
            if name in TRANSFORMS and replayed.kind == "call":
                self.spec.memory[variable.expr] = self._outermost(variable.expr, replayed, kind)
            for call in _calls_in(variable.expr):
                if call not in self.spec.memory:
                    self._add_call(call, kind if call is variable.expr else None)
        except (ValueError, TypeError, NotImplementedError) as error:
            self.refusals[variable.expr] = f"{variable.name} cannot be computed for new rows: {error}"

    def _find_constants(self, expr: Expr) -> None:
        names = dict.fromkeys(names_in(expr))
        found = {name: column for name in names if name not in self.columns and (column := self._constant(name))}
        if found and len(found) == len(names):
            del found[next(iter(found))]  # one of them was a column of the data, whatever else had its name
        for name, column in found.items():
            self.spec.memory[symbol(name)] = CallersValue(column, is_per_row=False, yields_to_data=True)

    def _constant(self, name: str) -> Column | None:
        value: object = self.environment.variable(name)
        if not value:
            value = next((space[name] for space in self.caller.namespaces if name in space), BASE_VARIABLES.get(name))
        if isinstance(value, RObject):
            is_plain = value.kind in (*NUMBER_KINDS, "character") and not value.classes
            value = cells(value) if is_plain and len(value) <= _MOST_CONSTANT_VALUES else None
        if isinstance(value, int | float | str | np.number | list | tuple | np.ndarray):
            return read_column(value, name) if np.size(np.array(value, object)) <= _MOST_CONSTANT_VALUES else None
        return None

    def _add_call(self, call: Expr, kind: ColumnType | None) -> None:
        name, memory = function_name(call) or "", self.spec.memory
        if name in TRANSFORMS:
            memory[call] = self._learnt(call, None)
        elif name in SUMMARIES or name == "rank":
            try:
                memory[call] = CallersValue(self._value(call), is_per_row=False)
            except _Unknown:
                raise _depends_on_rows(call) from None
        elif name in USE_CODES and call.args and call.args[0].kind == "name":
            memory[Expr("type", None, call.args[:1])] = self.spec.types.get(call.args[0], ORDINAL)
        elif name in USE_CODES and call.args and function_name(call.args[0]) in _FACTORS:
            if not bind_arguments(call.args[0], TRANSFORMS["factor"].learn)[1].keys() & {"levels"}:
                raise _depends_on_rows(call)
        elif name == "relevel" and kind and call.args:
            memory[Expr("type", None, call.args[:1])] = kind._replace(is_text=False)
        elif name not in FUNCTIONS:
            memory[Expr("call", name)] = self._function(name)

    def _function(self, name: str) -> object:
        """Only a function that the caller itself defines, so that a file cannot reach what the caller has imported."""
        spelt, spaces = name.replace(".", "_"), self.caller.namespaces
        for function in (space[spelt] for space in spaces if inspect.isfunction(space.get(spelt))):
            if any(space.get("__name__") == function.__module__ for space in spaces):
                return function
        raise _Unknown(f"rflex has no function {name}(); define {spelt} in Python before you open the file")

    def _value(self, expr: Expr) -> Column:
        if absent := [name for name in names_in(expr) if symbol(name) not in self.spec.memory]:
            raise _Unknown(f"the file does not hold {absent[0]!r}; define it in Python before you open the file")
        return Evaluator(Source(n_rows=0), Scope(), dict(self.spec.memory), copy=True).variable(expr)

    def _outermost(self, call: Expr, replayed: RObject, kind: ColumnType) -> State:
        if function_name(call) != "poly":
            return self._learnt(expression(replayed), kind)
        args, named = bind_arguments(call, TRANSFORMS["poly"].learn)
        if not (coefs := replayed.get("coefs")):
            # The degree may have been a variable that is gone, but one vector has a column for each power.
            width = len(kind.names) or 1
            is_one_vector = len(args) == 1 or (len(args) == 2 and "degree" not in named and width != 2)
            is_numbered = kind.names in ((), tuple(str(j + 1) for j in range(width)))
            if is_one_vector and is_numbered and named.get("raw") in (Expr("constant", "TRUE"), symbol("T")):
                return {"inputs": 1, "degree": width, "recurrences": []}
            return self._learnt(call, kind)
        recurrences = [_recurrence(each) for each in ([coefs] if coefs.has("alpha") else coefs.items)]
        inputs = len(args) if len(args) == len(recurrences) else 1
        return {"inputs": inputs, "degree": len(recurrences[0]["alpha"]), "recurrences": recurrences}

    def _learnt(self, call: Expr, kind: ColumnType | None) -> State:
        """The state of a transform whose arguments leave nothing to be learnt from the rows."""
        name = function_name(call) or ""
        learn = TRANSFORMS[name].learn
        args, named = bind_arguments(call, learn)
        if name in _FACTORS and not named.keys() & {"levels", "labels"}:
            levels = kind.levels if kind else ()
            spelling = NUMERIC if any("e+" in level for level in levels) else INTEGER
            if kind == ORDINAL or (kind is None and "ordered" in name):
                raise _Unknown("the file does not hold its levels; in R, make it a column before fitting")
            found = ColumnType("factor", levels, bool(kind and kind.ordered))
            return {"type": found, "matched": [*levels], "shown": [*levels], "is_closed": False, "input": spelling}
        options = {key: self._value(arg) for key, arg in named.items() if key != "df" or "knots" not in named}
        if not _is_settled(name, options):
            raise _depends_on_rows(call)
        # poly(x, 3) has its degree where poly(x, z, degree = 3) has a second variable.
        is_degree = len(args) == 2 and "degree" not in options
        others = [self._value(arg) if is_degree else _ANY_ROWS for arg in args[1:]]
        width = len(kind.names) if kind and name == "scale" else 0
        return learn(Column(np.tile(_ANY_ROWS.values[:, None], width)) if width else _ANY_ROWS, *others, **options)


def _is_settled(name: str, options: dict[str, Column]) -> bool:
    if name == "poly":
        return "raw" in options and bool(options["raw"].values.all())
    if name == "scale":
        parts = (options.get("center"), options.get("scale"))
        return all(part is not None and not (part.type.kind == "logical" and part.values.any()) for part in parts)
    if name == "cut":
        return len(options["breaks"]) > 1
    return "levels" in options if name in _FACTORS else "Boundary_knots" in options and "df" not in options


def _depends_on_rows(call: Expr) -> ValueError:
    return ValueError(f"{deparse(call)} depends on the rows of the fit; in R, make it a column before fitting")


def _recurrence(coefs: RObject) -> State:
    alpha, norms = coefs["alpha"].numbers(-1), coefs["norm2"].numbers(-1)
    require(len(norms) == len(alpha) + 2, "polynomials")
    return {"alpha": dict(enumerate(alpha.tolist())), "norms2": dict(enumerate(norms[1:].tolist()))}


def _calls_in(expr: Expr) -> Iterator[Expr]:
    """Those that are evaluated on new rows, which the options of a transform are not."""
    name = function_name(expr)
    if name is not None:
        yield expr
    if name not in SUMMARIES:
        for arg in bind_arguments(expr, TRANSFORMS[name].learn)[0] if name in TRANSFORMS else expr.args:
            yield from _calls_in(arg)
