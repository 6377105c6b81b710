"""One random fit, in parts that can be dropped one by one, and its text as a parity case."""

import json
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd


@dataclass
class Trial:
    """All the strings are R. They see the frame `d`, and `new`, a few of its rows with the numbers shifted a little.

    The case runs `given` (any R), then `set.seed(seed)`, then `fit <- function(response ~ terms, data = d, arguments)`,
    and then `checks`, which are lines of a parity case such as `summary(fit)` or `value(predict(fit, new))`. Where the
    fit has no formula, `response` is None and `terms` are its positional arguments.
    """

    function: str
    data: pd.DataFrame
    response: str | None
    terms: list[str]
    arguments: dict[str, str]
    checks: list[str]
    given: list[str] = field(default_factory=list)
    seed: int = 1
    libraries: tuple[str, ...] = ()

    def header(self):
        return "".join(f"library({library})\n" for library in self.libraries or ["stats"])

    def statements(self):
        """What the recorder keeps as steps."""
        return [f"set.seed({self.seed})", f"fit <- {self.call()}", *self.checks]

    def call(self):
        first = [f"{self.response} ~ {' + '.join(self.terms)}", "data = d"] if self.response else self.terms
        return f"{self.function}({', '.join(first + [f'{name} = {value}' for name, value in self.arguments.items()])})"

    def case(self, name):
        columns = ",\n    ".join(f"`{label}` = {r_vector(column)}" for label, column in self.data.items())
        given = [
            f"d <- data.frame(check.names = FALSE,\n    {columns})",
            "new <- d[unique(round(seq(1, nrow(d), length.out = 12))), , drop = FALSE]",
            "new[] <- lapply(new, function(x) if (is.double(x)) x * 1.01 else x)",
            *self.given,
        ]
        lines = [f"## case: {name}", "given({", *(f"  {line}" for line in given), "})"]
        return "\n".join([*lines, *self.statements(), ""])

    def simpler(self):
        """Trials with one part less: rows first, since they make the case long."""
        n = len(self.data)
        for pieces in (2, 4, 8):
            for dropped in np.array_split(np.arange(n), pieces) if n >= 2 * pieces else ():
                yield replace(self, data=self.data.drop(self.data.index[dropped]))
        for name in self.arguments:
            yield replace(self, arguments={key: value for key, value in self.arguments.items() if key != name})
        for term in self.terms if self.response and len(self.terms) > 1 else ():
            yield replace(self, terms=[other for other in self.terms if other != term])
        for check in self.checks if len(self.checks) > 1 else ():
            yield replace(self, checks=[other for other in self.checks if other != check])


def r_vector(column):
    def strings(values):
        return f"c({', '.join('NA' if pd.isna(value) else json.dumps(str(value)) for value in values)})"

    if isinstance(column.dtype, pd.CategoricalDtype):
        ordered = str(column.cat.ordered).upper()
        return f"factor({strings(column)}, {strings(column.cat.categories)}, ordered = {ordered})"
    if column.dtype.kind not in "fiub":
        return strings(column)
    cells = ", ".join("NA" if pd.isna(value) else str(value).upper().replace("INF", "Inf") for value in column.tolist())
    return f"as.integer(c({cells}))" if column.dtype.kind in "iu" else f"c({cells})"
