library(randomForest)

## case: unsupervised-class-weights
fit <- randomForest(iris[1:4], ntree = 5, classwt = c(0.3, 0.7), keep.forest = TRUE, do.trace = TRUE, proximity = FALSE)
value(getTree(fit, 5))
value(runif(1), 0)

## case: no-out-of-bag-rows
fit <- randomForest(Species ~ ., data = iris, ntree = 2, replace = FALSE, sampsize = 150, do.trace = 1, importance = TRUE)
fit
value(fit$importance)
fit <- randomForest(mpg ~ wt + hp, data = mtcars, ntree = 2, replace = FALSE, sampsize = 32, do.trace = 1, importance = TRUE)
fit
value(fit$importance)

## case: every-node-is-tried
fit <- randomForest(carb ~ ., data = mtcars, ntree = 30, nodesize = 0)
value(fit$forest$nodepred, 1e-12)
value(fit$forest$xbestsplit, 0)
value(runif(1), 0)

## case: inner-means-halfway-between-printed-values
fit <- randomForest(medv ~ ., data = Boston, ntree = 3, maxnodes = 40)
getTree(fit, 1)
getTree(fit, 3)

## case: votes-and-margins-as-text
given(new <- iris[c(1, 71, 134), ])
fit <- randomForest(Species ~ ., data = iris, ntree = 25)
summary(fit)
votes <- predict(fit, new, type = "prob")
votes
margin(votes, new$Species)
value(varUsed(fit, by.tree = TRUE))

## case: combined-test-sets
given({
  xt <- Pima.te[1:30, -8]; pima <- Pima.tr
})
a <- randomForest(type ~ ., data = pima, xtest = xt, ntree = 4, keep.forest = TRUE, keep.inbag = TRUE)
b <- randomForest(type ~ ., data = pima, xtest = xt, ntree = 6, keep.forest = TRUE, keep.inbag = TRUE)
both <- combine(a, b)
value(both$test$votes)
value(both$test$predicted)
value(both$oob.times)
value(both$inbag)
value(runif(1), 0)

## case: partial-dependence-on-an-ordered-factor
fit <- randomForest(ncases ~ agegp + alcgp + tobgp, data = esoph, ntree = 10)
value(partialPlot(fit, esoph, "agegp", n.pt = 9, plot = FALSE))

## case: scaling
fit <- randomForest(Species ~ ., data = iris, ntree = 30, proximity = TRUE)
map <- MDSplot(fit, iris$Species)
value(map$eig)
value(map$GOF)
value(abs(map$points))
