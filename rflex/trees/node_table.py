"""The table of a tree's nodes."""

import numpy as np
import pandas as pd

from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import r_text

_MATRICES = ("yval2.", "yprob.")


class NodeTable(pd.DataFrame):
    """A tree's `frame`. R holds the `yval2` or `yprob` columns as one matrix, and prints them in one format."""

    @property
    def _constructor(self) -> type["NodeTable"]:
        return NodeTable

    def r_text(self, digits: int = 7, **options: object) -> str:
        shown, joint = pd.DataFrame(self), [name for name in self.columns if str(name).startswith(_MATRICES)]
        cells = np.reshape(format_numbers(shown[joint].to_numpy(float), digits), (len(shown), len(joint)))
        return r_text(shown.assign(**dict(zip(joint, cells.T))), digits, **options)
