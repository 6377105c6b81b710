library(nnet)
library(MASS)

## case: ordered-predictors
fit <- nnet(I(ncases/20) ~ agegp + alcgp, data = esoph, size = 2, decay = 0.01)
value(fit$wts, 0)

## case: components
fit <- nnet(Species ~ ., data = iris, weights = Sepal.Length, size = 2, skip = TRUE, maxit = 3, trace = FALSE)
fit$call
value(list(n = fit$n, nunits = fit$nunits, nsunits = fit$nsunits, nconn = fit$nconn, conn = fit$conn), 0)
value(fit$coefnames)
value(coef(fit), 0)

## case: all-weights-masked
nnet(mpg ~ wt, data = mtcars, size = 1, linout = TRUE, mask = c(FALSE, FALSE, FALSE, FALSE))

## case: hessians
given({
  x <- scale(as.matrix(trees[, 1:2]))
  y <- cbind(trees$Volume / 80, trees$Height / 90)
  w <- trees$Girth
})
value(nnet(x, y, weights = w, size = 2, skip = TRUE, linout = TRUE, maxit = 5, Hess = TRUE, trace = FALSE)$Hessian)
value(nnet(x, y, size = 2, entropy = TRUE, decay = 0.1, maxit = 5, Hess = TRUE, trace = FALSE)$Hessian)

## case: multinom-unscaled
fit <- multinom(factor(cyl) ~ disp + hp, data = mtcars, maxit = 200)
value(fit$wts, 0)
value(predict(fit, mtcars))

## case: multinom-intercept-only
multinom(am ~ 1, data = mtcars)
summary(multinom(am ~ wt, data = mtcars, trace = FALSE), correlation = TRUE)

## case: multinom-matrix-offset
fit <- multinom(gear ~ hp + offset(cbind(0 * wt, wt, 2 * wt)), data = mtcars, maxit = 20)
value(coef(fit), 0)

## case: multinom-censored
given(d <- data.frame(x = iris$Sepal.Length, a = 1 * (iris$Species == "setosa"), b = 1 * (iris$Species == "versicolor" | 1:150 %% 7 == 0), c = 1 * (iris$Species == "virginica")))
fit <- multinom(cbind(a, b, c) ~ x, data = d, censored = TRUE)
fit
print(confint(fit, "x"), digits = 5)
