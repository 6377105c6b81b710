# %% [markdown]
# # Random forests
#
# One tree is unstable: a different early split changes all below it. A forest averages many unpruned trees, each grown
# on a bootstrap sample, and each choosing every split among only `mtry` random predictors.
#
# About a third of the rows are left out of each sample. Predicting every row from just the trees that did not see it
# gives the out-of-bag error, which estimates the test error at no further cost.
#
# ```r
# library(randomForest)
# data("ozone", package = "gss")
# set.seed(1)
# forest <- randomForest(upo3 ~ ., data = ozone, importance = TRUE)
# forest
# ```

# %%
import matplotlib.pyplot as plt

from rflex import *

ozone = data("ozone")
set_seed(1)
forest = randomForest("upo3 ~ .", ozone, importance=True)
print(forest)

# %% [markdown]
# With `mtry` equal to the number of predictors, a forest is plain bagging. Its trees are more alike, so averaging gains
# less.
#
# ```r
# bagged <- randomForest(upo3 ~ ., data = ozone, mtry = 9)
# matplot(cbind(forest$mse, bagged$mse), type = "l")
# ```

# %%
bagged = randomForest("upo3 ~ .", ozone, mtry=9)
plt.plot(range(1, 501), forest.mse, label="mtry = 3")
plt.plot(range(1, 501), bagged.mse, label="mtry = 9, bagging")
plt.gca().set(xlabel="Trees", ylabel="Out-of-bag mean squared error", ylim=(14, 24))
plt.legend()
plt.show()

# %% [markdown]
# A forest cannot be read as a tree can. What is left is how much worse it predicts when a predictor is shuffled, and
# how its average prediction moves with one.
#
# ```r
# importance(forest)
# varImpPlot(forest)
# partialPlot(forest, ozone, "sbtp")
# ```

# %%
rprint(importance(forest))
varImpPlot(forest)
plt.show()
partialPlot(forest, ozone, "sbtp")
plt.show()

# %% [markdown]
# ## Classification
#
# The trees vote, and the confusion matrix is out of bag too.
#
# ```r
# set.seed(1)
# randomForest(Species ~ ., data = iris)
# ```

# %%
iris = data("iris")
set_seed(1)
print(randomForest("Species ~ .", iris))
