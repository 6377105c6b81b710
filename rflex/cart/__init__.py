"""rpart: classification and regression trees."""

from rflex.cart.boxed import prp, rpart_plot
from rflex.cart.branches import labels, path_rpart
from rflex.cart.control import rpart_control
from rflex.cart.dendrogram import text
from rflex.cart.fit import na_rpart, rpart
from rflex.cart.partition import plot_partition
from rflex.cart.plots import meanvar, plotcp, rsq_rpart
from rflex.cart.pruning import prune, prune_rpart, snip_rpart, xpred_rpart
from rflex.cart.report import printcp
from rflex.cart.rules import rpart_rules

__all__ = [
    "labels", "meanvar", "na_rpart", "path_rpart", "plot_partition", "plotcp", "printcp", "prp", "prune", "prune_rpart",
    "rpart", "rpart_control", "rpart_plot", "rpart_rules", "rsq_rpart", "snip_rpart", "text", "xpred_rpart",
]  # fmt: skip
