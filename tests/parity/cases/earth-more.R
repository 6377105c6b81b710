library(earth)

## case: trace
fit <- earth(mpg ~ ., data = mtcars, degree = 2, trace = 3)
fit <- earth(Volume ~ ., data = trees, linpreds = TRUE, trace = 2)
fit <- earth(upo3 ~ ., data = ozone, degree = 2, nk = 60, thresh = 0, trace = 1)
fit <- earth(am ~ wt + qsec + drat, data = mtcars, nprune = 2, glm = list(family = binomial), trace = 1)

## case: trace-folds
given(pima <- Pima.tr)
fit <- earth(upo3 ~ ., data = ozone, nfold = 2, trace = 0.5)
fit <- earth(type ~ ., data = pima, nfold = 3, ncross = 2, trace = 0.5)

## case: forced-weights-and-nested-pruning
summary(earth(Volume ~ ., data = trees, Force.weights = TRUE))
value(earth(upo3 ~ ., data = ozone, degree = 2, Force.xtx.prune = TRUE)$prune.terms, 0)

## case: update-prunes-only
fit <- earth(Volume ~ ., data = trees)
summary(update(fit, ponly = TRUE, penalty = 20))
summary(update(fit, pmethod = "none"))
summary(update(fit, glm = list(family = Gamma)), details = TRUE)

## case: glm-weights
given({
  pima <- Pima.tr
  equal <- rep(2, 200)
  some <- rep(c(2, 1, 3, 1), 50)
})
summary(earth(type ~ ., data = pima, nprune = 4, weights = equal, glm = list(family = binomial)))
summary(earth(type ~ ., data = pima, nprune = 4, weights = some, glm = list(family = binomial)))

## case: glm-residuals-and-models
fit <- earth(stations ~ mag + depth, data = quakes, subset = 1:90, glm = list(family = quasipoisson))
value(as.numeric(residuals(fit, type = "pearson")))
value(as.numeric(residuals(fit, type = "working")))
value(as.numeric(residuals(fit, type = "response")))
value(as.numeric(coef(fit$glm.list[[1]])))
value(deviance(fit$glm.list[[1]]))
summary(fit, style = "bf", details = TRUE)

## case: offset-and-weights
given({
  d <- data.frame(a = runif(90), t = sample(5:40, 90, TRUE), w = runif(90))
  d$y <- d$t + 9 * abs(d$a - 0.4) + rnorm(90)
})
fit <- earth(y ~ a + offset(t), data = d, weights = w)
fit
value(predict(fit, d))
value(residuals(fit, type = "delever"))

## case: folds-of-several-responses
fit <- earth(cbind(upo3, wdsp) ~ ., data = ozone, nfold = 3, nprune = 4, wp = c(1, 4))
summary(fit, style = "pmax")
value(fit$cv.maxerr.tab)
value(fit$cv.nterms.selected.by.gcv)
value(fit$cv.list[[2]]$coefficients)
summary(earth(Species ~ ., data = iris, nfold = 3, pmethod = "cv"))
fit <- earth(pclass ~ ., data = etitanic, nfold = 3, glm = list(family = binomial))
summary(fit, details = TRUE)
value(fit$cv.class.rate.tab)

## case: folds-of-counts
given({
  d <- data.frame(a = runif(90), b = runif(90), no = sample(5:40, 90, TRUE))
  d$yes <- rpois(90, d$no * exp(2 * d$a - 1))
})
fit <- earth(cbind(yes, no) ~ a + b, data = d, nfold = 3, keepxy = TRUE, glm = list(family = binomial))
summary(fit)
value(fit$cv.oof.rsq.tab)
summary(earth(yes ~ ., data = d, nfold = 3, glm = list(family = poisson)))

## case: variance-models
given(new <- ozone[seq(1, 330, 9), ])
fit <- earth(upo3 ~ sbtp + ibht, data = ozone, nfold = 3, ncross = 3, varmod.method = "x.earth")
summary(fit)
summary(fit, newdata = new)
fit <- earth(upo3 ~ sbtp + ibht, data = ozone, nfold = 3, ncross = 3, varmod.method = "lm", varmod.exponent = 0.7)
fit$varmod
value(as.numeric(residuals(fit, type = "standardize")))
value(predict(fit, new, interval = "abs.residual"))
earth(upo3 ~ sbtp + ibht, data = ozone, nfold = 3, ncross = 3, varmod.method = "earth")$varmod
earth(upo3 ~ sbtp + ibht, data = ozone, nfold = 3, ncross = 3, varmod.method = "x.lm", varmod.conv = -3)$varmod

## case: variance-powers
given(new <- ozone[seq(1, 330, 9), ])
# R stops its non-linear least squares at about five digits.
set.seed(1)
fit <- earth(upo3 ~ sbtp + ibht, data = ozone, nfold = 3, ncross = 3, varmod.method = "power")
fit$varmod
value(predict(fit, new, interval = "se"), 1e-4)
fit <- earth(upo3 ~ ., data = ozone, nfold = 3, ncross = 3, varmod.method = "power0")
fit$varmod
value(predict(fit, new, interval = "se"), 1e-4)

## case: other-components
given({
  x <- unname(as.matrix(trees[, 1:2]))
  big <- trees$Volume > 30
  two <- cbind(trees$Volume, log(trees$Volume))
})
fit <- earth(mpg ~ log(wt) + hp * qsec + factor(cyl), data = mtcars, degree = 2, penalty = 0)
value(fit$modvars, 0)
value(summary(fit)$coefficients)
value(model.matrix(fit, mtcars, which.terms = c(1, 3)))
summary(earth(x, big))
value(predict(earth(x, big), type = "class"))
summary(earth(x, two))
value(predict(earth(Volume ~ ., data = trees), c(10, 80)))

## case: plotmo-grid
draws(plotmo(earth(survived ~ ., data = etitanic, degree = 2)))
draws(plotmo(lm(mpg ~ wt + log(hp) + factor(cyl) + am * disp, data = mtcars)))

## case: trace-of-a-binomial-pair
given(d <- data.frame(x = 1:30, y = rbinom(30, 9, 1:30 / 31), z = rbinom(30, 9, 0.5) + 1))
given(d$rest <- 9 - d$y)
fit <- earth(cbind(y, z) ~ x, data = d, glm = list(family = binomial), trace = 1)
fit <- earth(cbind(y, rest) ~ x, data = d, glm = list(family = binomial), trace = 1)

## case: trace-of-folds
fit <- earth(Volume ~ ., data = trees, nfold = 10, trace = 1)
fit <- earth(Volume ~ ., data = trees, nfold = 2, ncross = 10, trace = 0.5)
fit <- earth(Species ~ ., data = iris, nfold = 3, trace = 0.5)
fit <- earth(cbind(mpg, hp) ~ wt + disp, data = mtcars, nfold = 2, ncross = 2, trace = 1)
fit <- earth(am ~ drat, data = mtcars, nprune = 2, glm = list(family = binomial), nfold = 2, trace = 1)
