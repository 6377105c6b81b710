# %% [markdown]
# # MARS
#
# Multivariate adaptive regression splines build a model from hinges, $(x_j - d)_+$ and $(d - x_j)_+$, and from products
# of hinges. A forward pass adds the pair that lowers the residual sum of squares most, until there are `nk` terms. A
# backward pass then drops terms one at a time, and keeps the size with the best GCV score.
#
# The test curve is flat, then rises along a noisy line, and ends in a wave.
#
# ```r
# library(earth)
# set.seed(1)
# sim <- data.frame(x = c(-25:75, 75:100),
#                   y = c(pmax(0, -25:75 - 40) + rnorm(101, 0, 3), 30 - sqrt(75:100) * sin(75:100 / 3)))
# summary(earth(y ~ x, data = sim, nk = 3))
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

set_seed(1)
line, wave = np.arange(-25, 76), np.arange(75, 101)
heights = np.r_[np.maximum(0, line - 40) + rnorm(101, 0, 3), 30 - np.sqrt(wave) * np.sin(wave / 3)]
sim = pd.DataFrame({"x": np.r_[line, wave], "y": heights})
print(summary(earth("y ~ x", sim, nk=3)))

# %% [markdown]
# Three terms allow one knot, which cannot tell the line from the wave. With more room, the knots go where the curve
# bends.
#
# ```r
# plot(sim)
# for (nk in c(3, 5, 100)) lines(sim$x, predict(earth(y ~ x, data = sim, nk = nk)))
# ```

# %%
plt.scatter(sim.x, sim.y, s=10, color="0.4")
for nk in (3, 5, 100):
    plt.plot(sim.x, predict(earth("y ~ x", sim, nk=nk)), label=f"nk = {nk}")
plt.gca().set(xlabel="x", ylabel="y")
plt.legend()
plt.show()

# %% [markdown]
# ## Interactions
#
# The default, `degree=1`, is an additive model. With `degree=2` a new hinge may multiply one that is already there.
#
# ```r
# data("ozone", package = "gss")
# fit <- earth(log(upo3) ~ ., data = ozone, degree = 2)
# summary(fit)
# plotmo(fit)
# ```

# %%
ozone = data("ozone")
fit = earth("log(upo3) ~ .", ozone, degree=2)
print(summary(fit))
plotmo(fit)
plt.show()

# %% [markdown]
# ## Classification
#
# A factor response becomes a column of zeros and ones, or one for each class. MARS chooses its hinges by least squares
# on those, and `glm=` then fits a logistic regression on the chosen hinges, so that predictions are probabilities.
#
# ```r
# data("kyphosis", package = "rpart")
# spine <- earth(Kyphosis ~ ., data = kyphosis, glm = list(family = binomial))
# summary(spine)
# table(predicted = predict(spine, type = "class"), actual = kyphosis$Kyphosis)
# ```

# %%
kyphosis = data("kyphosis")
spine = earth("Kyphosis ~ .", kyphosis, glm={"family": binomial})
print(summary(spine))
rprint(table(predicted=predict(spine, type="class"), actual=kyphosis.Kyphosis))
