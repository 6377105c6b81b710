"""Random forests for regression, classification and unsupervised learning."""

from rflex.trees.forest.combining import combine, grow
from rflex.trees.forest.dependence import partialPlot
from rflex.trees.forest.diagnostics import classCenter, margin, outlier
from rflex.trees.forest.fit import randomForest
from rflex.trees.forest.importances import importance, varImpPlot
from rflex.trees.forest.imputation import rfImpute
from rflex.trees.forest.roughfix import na_roughfix
from rflex.trees.forest.scaling import MDSplot
from rflex.trees.forest.tree_tables import getTree, treesize, varUsed
from rflex.trees.forest.tuning import tuneRF
from rflex.trees.forest.validation import rfcv

__all__ = [
    "MDSplot", "classCenter", "combine", "getTree", "grow", "importance", "margin", "na_roughfix", "outlier",
    "partialPlot", "randomForest", "rfImpute", "rfcv", "treesize", "tuneRF", "varImpPlot", "varUsed",
]  # fmt: skip
