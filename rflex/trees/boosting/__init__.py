"""Gradient boosted trees."""

from rflex.trees.boosting.dependence import interact_gbm
from rflex.trees.boosting.dependence_plots import plot_gbm
from rflex.trees.boosting.fit import gbm, gbm_fit
from rflex.trees.boosting.hazard import basehaz_gbm
from rflex.trees.boosting.influence import permutation_test_gbm, relative_influence
from rflex.trees.boosting.more import gbm_more
from rflex.trees.boosting.performance import gbm_perf
from rflex.trees.boosting.report import pretty_gbm_tree

__all__ = [
    "basehaz_gbm", "gbm", "gbm_fit", "gbm_more", "gbm_perf", "interact_gbm", "permutation_test_gbm", "plot_gbm",
    "pretty_gbm_tree", "relative_influence",
]  # fmt: skip
