"""From a formula and data to checked arrays.

A fitting function calls `build.model_frame` or `build.xy_frame` with its `Rules`, and gets a `frame.ModelFrame`. The
model keeps `frame.spec`, whose `new_frame(newdata)` repeats the work at prediction, and `frame.rows`, which labels
results. Models that need a model matrix make a `matrix.Coding` from the spec, and keep that too.
"""
