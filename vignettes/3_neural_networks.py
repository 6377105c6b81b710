# %% [markdown]
# # Neural networks
#
# A network with one hidden layer passes several linear combinations of the inputs through the sigmoid function, and
# takes a linear combination of the results. `skip=True` adds a direct linear term, and `decay` penalises the squared
# weights. Scale the inputs first: far from zero the sigmoid is flat, and the optimiser stalls.
#
# ```r
# library(nnet)
# data("ozone", package = "gss")
# scaled <- data.frame(scale(ozone[, -1]), log_upo3 = log(ozone$upo3))
# set.seed(22)
# fit <- nnet(log_upo3 ~ ., data = scaled, size = 3, decay = 4e-4, linout = TRUE, skip = TRUE, maxit = 500)
# summary(fit)
# mean(residuals(fit)^2)
# ```

# %%
import math

import matplotlib.pyplot as plt

from rflex import *

ozone = data("ozone")
scaled = scale(ozone.drop(columns="upo3")).assign(log_upo3=ozone.upo3.map(math.log))
set_seed(22)
fit = nnet("log_upo3 ~ .", scaled, size=3, decay=4e-4, linout=True, skip=True, maxit=500)
print(summary(fit))
rprint((residuals(fit) ** 2).mean())

# %% [markdown]
# The fit magnifies a change in the last bit of any number. That is why the logarithm above is `math.log`, which is the
# C library's as R's is, and not numpy's own. It is also why R's result depends on the platform, but rflex's does not:
# 0.1036698 is R's on x86-64 Linux, and course notes made elsewhere show 0.1036706.
#
# R has no plot of a network. Here each edge's width and colour show its weight.

# %%
plot(fit)
plt.show()

# %% [markdown]
# ## Classification
#
# With a factor of three or more levels as the response, there is one output for each class. The softmax function turns
# the outputs into probabilities, and the predicted class is the likeliest.
#
# ```r
# set.seed(1)
# train <- sample(nrow(iris), 100)
# net <- nnet(Species ~ ., data = iris, subset = train, size = 2, decay = 0.01, trace = FALSE)
# table(predicted = predict(net, iris[-train, ], type = "class"), actual = iris$Species[-train])
# ```

# %%
iris = data("iris")
set_seed(1)
train = sample(iris.index, 100)
net = nnet("Species ~ .", iris, subset=train, size=2, decay=0.01, trace=False)
test = iris.drop(train)
rprint(table(predicted=predict(net, test, type="class"), actual=test.Species))
