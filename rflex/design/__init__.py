"""From a formula and data to checked arrays.

A fitting function calls `build.model_frame` or `build.xy_frame` with its `Rules`, and gets a `frame.ModelFrame`. The
model keeps `frame.spec`, whose `new_frame(newdata)` repeats the work at prediction, and `frame.rows`, which labels
results. Models that need a model matrix make a `matrix.Coding` from the spec, and keep that too.
"""

from rflex.design.bases import bs, ns, poly
from rflex.design.missing import na_exclude, na_fail, na_omit, na_pass
from rflex.design.wrap_formula import wrapFormula

__all__ = ["bs", "na_exclude", "na_fail", "na_omit", "na_pass", "ns", "poly", "wrapFormula"]
