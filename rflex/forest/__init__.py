"""Random forests for regression, classification and unsupervised learning."""

from rflex.forest.combining import combine, grow
from rflex.forest.dependence import partialPlot
from rflex.forest.diagnostics import classCenter, margin, outlier
from rflex.forest.fit import randomForest
from rflex.forest.importances import importance, varImpPlot
from rflex.forest.imputation import rfImpute
from rflex.forest.roughfix import na_roughfix
from rflex.forest.scaling import MDSplot
from rflex.forest.tree_tables import getTree, treesize, varUsed
from rflex.forest.tuning import tuneRF
from rflex.forest.validation import rfcv

__all__ = [
    "MDSplot", "classCenter", "combine", "getTree", "grow", "importance", "margin", "na_roughfix", "outlier",
    "partialPlot", "randomForest", "rfImpute", "rfcv", "treesize", "tuneRF", "varImpPlot", "varUsed",
]  # fmt: skip
