"""R's array of three or more dimensions with its `dimnames`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rflex.base.printing import array_text, r_text
from rflex.numerics.aligned import aligned


class LabelledArray(np.ndarray):
    """An array that prints as in R, with the labels in `dimnames`. What is computed or cut from it is a plain array."""

    dimnames: list[list[str]] | None = None

    @classmethod
    def of(cls, values: np.ndarray, dimnames: Sequence[Sequence[str]]) -> "LabelledArray":
        array = aligned(values).view(cls)  # now, since a later copy would lose the labels
        array.dimnames = [list(names) for names in dimnames]
        return array

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (LabelledArray.of, (np.asarray(self), self.dimnames)) if self.dimnames else (np.array, (np.asarray(self),))
        )

    def r_text(self, digits: int = 7) -> str:
        values = np.asarray(self)
        return array_text(values, self.dimnames, digits=digits) if self.dimnames else r_text(values, digits)

    def __repr__(self) -> str:
        return self.r_text()

    __str__ = __repr__
