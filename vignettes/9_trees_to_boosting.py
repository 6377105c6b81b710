# %% [markdown]
# # Pruning, bagging, forests and boosting
#
# Four ways to get a good prediction out of trees, on one problem: a baseball player's salary, on the log scale, from
# his record. A third of the players are put aside at the start, and each method is judged on them alone.
#
# ```r
# library(tree); library(randomForest); library(gbm)
# players <- na.omit(ISLR::Hitters)
# players$Salary <- log(players$Salary)
# set.seed(2)
# chosen <- sample(nrow(players), 175)
# train <- players[chosen, ]; test <- players[-chosen, ]
# error <- function(predicted) mean((predicted - test$Salary)^2)
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

players = na_omit(data("Hitters"))
players = players.assign(Salary=np.log(players.Salary))
set_seed(2)
chosen = sample(players.index, 175)
train, test = players.loc[chosen], players.drop(chosen)


def error(predicted):
    return np.mean((predicted - test.Salary) ** 2)


# %% [markdown]
# ## Pruning
#
# `tree` splits for as long as a split removes a hundredth of the deviance, and the last splits are likely to fit noise.
# Charging a cost `k` for each leaf gives a sequence of smaller trees. Cross-validation estimates the deviance of each
# on rows that it has not seen.
#
# ```r
# grown <- tree(Salary ~ ., train)
# summary(grown)
# set.seed(1)
# validated <- cv.tree(grown)
# plot(validated)
# ```

# %%
grown = tree("Salary ~ .", train)
print(summary(grown))
set_seed(1)
validated = cv_tree(grown)
plot(validated)
plt.show()

# %% [markdown]
# The curve falls steeply and then flattens. The tree at its lowest point is small enough to read.
#
# ```r
# pruned <- prune.tree(grown, best = validated$size[which.min(validated$dev)])
# pruned
# plot(pruned); text(pruned, digits = 3)
# ```

# %%
pruned = prune_tree(grown, best=validated.size[validated.dev.argmin()])
print(pruned)
plot(pruned)
text(pruned, digits=3)
plt.show()

# %% [markdown]
# ## Bagging and forests
#
# Pruning lowers a tree's variance by making it coarser. Bagging lowers it by averaging deep trees, each grown on a
# bootstrap sample. Those trees are much alike, since the same strong predictors lead them all. A forest offers each
# split only `mtry` random predictors, so that its trees differ more. Bagging is the forest that offers all 19.
#
# ```r
# set.seed(1)
# bagged <- randomForest(Salary ~ ., data = train, mtry = 19)
# forest <- randomForest(Salary ~ ., data = train)
# forest
# ```

# %%
set_seed(1)
bagged = randomForest("Salary ~ .", train, mtry=19)
forest = randomForest("Salary ~ .", train)
print(forest)

# %% [markdown]
# ## Boosting
#
# Boosting adds small trees one after another. Each is fitted to what the sum so far leaves unexplained, and only the
# share `shrinkage` of it is added. Unlike a forest it overfits in the end, so the number of trees is chosen by
# cross-validation.
#
# ```r
# set.seed(1)
# boosted <- gbm(Salary ~ ., data = train, distribution = "gaussian", n.trees = 1000,
#                interaction.depth = 3, shrinkage = 0.01, cv.folds = 5)
# enough <- gbm.perf(boosted, method = "cv")
# enough
# head(summary(boosted, n.trees = enough, plotit = FALSE), 5)
# ```

# %%
set_seed(1)
boosted = gbm(
    "Salary ~ .", train, distribution="gaussian", n_trees=1000, interaction_depth=3, shrinkage=0.01, cv_folds=5
)
enough = gbm_perf(boosted, method="cv")
plt.show()
rprint(enough)
rprint(summary(boosted, n_trees=enough, plotit=False).head(5))

# %% [markdown]
# ## On the players put aside
#
# ```r
# round(c(grown = error(predict(grown, test)), pruned = error(predict(pruned, test)),
#         bagged = error(predict(bagged, test)), forest = error(predict(forest, test)),
#         boosted = error(predict(boosted, test, n.trees = enough))), 4)
# ```

# %%
fits = {"grown": grown, "pruned": pruned, "bagged": bagged, "forest": forest}
errors = {name: error(predict(fit, test)) for name, fit in fits.items()}
errors["boosted"] = error(predict(boosted, test, n_trees=enough))
rprint(pd.Series(errors).round(4))

# %% [markdown]
# The pruned tree predicts about as well as the grown one, with fewer than half its leaves. All three sums of trees do
# clearly better, and none of them can be read. With 88 players to judge by, their order could change on another split.
