"""An object of R's as a file holds it, with checked access to its parts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TypeAlias, cast

import numpy as np

from rflex.formatting.numbers import NOT_A_NUMBER, as_character

NA_INTEGER = -(2**31)
NUMBER_KINDS = ("logical", "integer", "double")
_NA_LOW_WORD = 1954

Content: TypeAlias = "np.ndarray | range | str | list[str | None] | list[RObject] | RObject | None"


class Malformed(ValueError):
    """A file, or an object in it, is not as R writes it."""


class RObject:
    """`kind` is R's `typeof`, or "opaque" for what only R can use.

    | kind                                   | content                                                          |
    |----------------------------------------|------------------------------------------------------------------|
    | logical, integer, double, complex, raw | a big-endian view of the file, or a `range`                      |
    | character                              | strings with None for NA, or the numbers that they are to spell  |
    | list, pairlist, call                   | the items; `tags` names those of the last two                    |
    | environment                            | the variables, which `tags` names; `parent` encloses it          |
    | closure; promise; symbol               | its environment; its value; its name                             |
    """

    __slots__ = ("attributes", "content", "kind", "parent", "tags")

    def __init__(self, kind: str, content: Content = None, tags: list[str] | None = None) -> None:
        self.kind = kind
        self.content = content
        self.tags = tags
        self.attributes: dict[str, RObject] = {}
        self.parent: RObject | None = None

    def __len__(self) -> int:
        return 0 if self.content is None or self.kind in ("closure", "promise", "symbol") else len(self.content)

    def __bool__(self) -> bool:
        """False for NULL and for a vector without elements, which is how components are stripped."""
        return len(self) > 0 or self.kind in ("closure", "symbol", "environment")

    def attribute(self, name: str) -> RObject:
        return self.attributes.get(name, NULL)

    @property
    def classes(self) -> list[str]:
        return self.attribute("class").strings()

    @property
    def names(self) -> list[str]:
        return self.attribute("names").strings() if self.tags is None else self.tags

    @property
    def shape(self) -> tuple[int, ...]:
        if "dim" not in self.attributes:
            return (len(self),)
        shape = tuple(self.attributes["dim"].integers().ravel().tolist())
        _require(0 < len(shape) <= 32 and min(shape) >= 0 and math.prod(shape) == len(self), "dimensions do not fit")
        return shape

    def labels(self, axis: int) -> RObject:
        """The names of a vector, or those along one dimension of an array."""
        if "dim" not in self.attributes:
            found = self.attribute("names") if axis == 0 else NULL
        else:
            listed = self.attribute("dimnames").items
            found = listed[axis] if axis < len(listed) else NULL
        _require(not found or len(found) == self.shape[axis], "names do not match the values")
        return found

    @property
    def items(self) -> list[RObject]:
        if self.kind == "NULL":
            return []
        _require(self.kind in ("list", "pairlist", "call", "environment"), f"a {self.kind} stands for a list")
        return cast("list[RObject]", self.content)

    def pairs(self) -> Iterator[tuple[str, RObject]]:
        return zip(self.names, self.items)

    def get(self, name: str) -> RObject:
        """A component, or NULL."""
        names = self.names
        return self.items[names.index(name)] if name in names[: len(self)] else NULL

    def __getitem__(self, name: str) -> RObject:
        if (found := self.get(name)).kind == "NULL":
            raise Malformed(f"it lacks the component {name!r}; in R, save the model without removing that")
        return found

    def has(self, *names: str) -> bool:
        return all(self.get(name) for name in names)

    def variable(self, name: str) -> RObject:
        """The value in a saved environment or its saved parents, or in those of a function. NULL if there is none."""
        place = self.content if self.kind == "closure" else self
        seen = set()
        while isinstance(place, RObject) and place.kind == "environment" and id(place) not in seen:
            if name in place.names:
                found = place.get(name)
                return found.content if found.kind == "promise" and isinstance(found.content, RObject) else found
            seen.add(id(place))
            place = place.parent
        return NULL

    def stored(self) -> np.ndarray:
        """The elements in the file's order and type, without a copy."""
        if isinstance(self.content, range):
            return np.arange(self.content.start, self.content.stop, self.content.step)
        _require(isinstance(self.content, np.ndarray), f"a {self.kind} stands for numbers")
        return cast(np.ndarray, self.content)

    def numbers(self, *shape: int) -> np.ndarray:
        """A new float64 array, in R's shape or in the `shape` that it must have. NA is nan, and NaN is R's NaN."""
        _require(self.kind in NUMBER_KINDS, f"a {self.kind} stands for numbers")
        values = self.stored().astype(np.float64)
        if self.kind != "double":
            values[values == NA_INTEGER] = np.nan
        elif (missing := np.isnan(values)).any():
            is_na = values[missing].view(np.uint64).astype(np.uint32) == _NA_LOW_WORD
            values[missing] = np.where(is_na, np.nan, NOT_A_NUMBER)
        return self._shaped(values, shape)

    def integers(self, *shape: int) -> np.ndarray:
        """A new int32 array, with `NA_INTEGER` for NA."""
        if self.kind in ("logical", "integer"):
            return self._shaped(self.stored().astype(np.int32), shape)
        values = np.nan_to_num(self.numbers(*shape), nan=NA_INTEGER)
        _require(bool((np.abs(values) <= 2**31).all()) and not (values % 1).any(), "fractions stand for integers")
        return np.minimum(values, 2**31 - 1).astype(np.int32)

    def _shaped(self, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        try:
            return values.reshape(shape or self.shape, order="F")
        except ValueError:
            raise Malformed(f"{len(values)} numbers stand where the shape {shape} is needed") from None

    def texts(self) -> list[str | None]:
        if self.kind == "NULL":
            return []
        _require(self.kind == "character", f"a {self.kind} stands for text")
        if isinstance(source := self.content, RObject):
            spell = as_character if source.kind == "double" else lambda value: str(int(value))
            self.content = [spell(value) if value == value else None for value in source.numbers(-1).tolist()]
        return cast("list[str | None]", self.content)

    def strings(self) -> list[str]:
        """Text or a factor's labels, with "NA" for NA."""
        if self.kind == "integer" and "levels" in self.attributes:
            levels = [*self.attributes["levels"].strings(), "NA"]
            return [levels[code] for code in self.codes().tolist()]
        return ["NA" if text is None else text for text in self.texts()]

    def codes(self) -> np.ndarray:
        """A factor's int32 codes from 0, with -1 for NA."""
        codes = np.maximum(self.integers(-1), 0) - 1
        _require(codes.max(initial=-1) < len(self.attribute("levels")), "a factor has codes beyond its levels")
        return codes

    def number(self) -> float:
        return float(self.numbers(1)[0])

    def number_or_nan(self, name: str) -> float:
        """A component that may have been removed."""
        return self[name].number() if self.has(name) else math.nan

    def integer(self) -> int:
        return int(self.integers(1)[0])

    def flag(self) -> bool:
        """False for NULL."""
        return bool(self) and self.integer() > 0

    def string(self) -> str:
        if self.kind == "symbol":
            return str(self.content)
        _require(len(self) == 1, "one string is needed")
        return self.strings()[0]


NULL = RObject("NULL")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise Malformed(fault)


def require(condition: object, part: str) -> None:
    """Refuse a model whose `part` does not fit the rest of it."""
    _require(bool(condition), f"its {part} do not fit the rest of it")
