"""The `frame` of an rpart or a tree, which has a row for each node."""

import numpy as np

from rflex.columns.column import Column
from rflex.design.frame import FrameSpec
from rflex.rfiles.objects import RObject, require
from rflex.rfiles.values import row_index
from rflex.trees.predictors import TreePredictors
from rflex.trees.shape import Shape


def read_shape(frame: RObject) -> Shape:
    """The row names number the nodes. They must be a whole tree in print order, whose leaves are marked."""
    index = row_index(frame.attribute("row.names"))
    is_leaf = [name == "<leaf>" for name in frame["var"].strings()]
    require(index.dtype.kind == "i" and 0 < len(index) == len(is_leaf), "nodes")
    expected = [1]
    for number, ends_here in zip(index.tolist(), is_leaf):
        require(expected and expected.pop() == number < 2**31, "nodes")
        expected += [] if ends_here else [2 * number + 1, 2 * number]
    require(not expected, "nodes")
    return Shape.of_numbers(np.array(index, dtype=np.int64))


def tree_predictors(spec: FrameSpec, separator: str = "") -> TreePredictors:
    return TreePredictors.of([Column(np.empty(0), spec.types[v.expr], v.name) for v in spec.predictors], separator)
