library(stats)

## case: dropped-dimensions
summary(ppr(cbind(mpg, log(qsec)) ~ wt, data = mtcars, nterms = 2))
summary(ppr(cbind(mpg, qsec) ~ wt, data = mtcars, nterms = 1))
summary(ppr(cbind(mpg / 2, sqrt(qsec)) ~ wt + drat, data = mtcars, nterms = 2))
summary(ppr(cbind(mpg / 2, sqrt(qsec)) ~ wt + drat, data = mtcars, nterms = 1))

## case: tables-as-x-and-y
given({
  x <- mtcars[c("drat", "wt")]
  y <- mtcars["mpg"]
})
fit <- ppr(x = x, y = y, sm.method = "spline", nterms = 1)
summary(fit)
value(fit$ynames)
value(fit$beta)

## case: nothing-to-fit
summary(ppr(I(0 * mpg + 2) ~ wt + hp, data = mtcars, nterms = 2))
summary(ppr(mpg ~ 1, data = mtcars, nterms = 1))
given(one <- mtcars[1, ])
summary(ppr(mpg ~ wt + hp, data = one, nterms = 1))

## case: repeated-rows
given(d <- mtcars[sample(32, 60, replace = TRUE), ])
fit <- ppr(mpg ~ wt + hp + qsec, data = d, nterms = 2, max.terms = 3)
value(fit$alpha, 0)
fit <- ppr(mpg ~ wt + hp + qsec, data = d, weights = carb, nterms = 2, bass = 3)
value(fit$alpha, 0)

## case: contrasts
summary(ppr(breaks ~ wool + tension, data = warpbreaks, nterms = 1, contrasts = list(tension = "contr.sum")))

## case: knots-out-of-order
given({
  # Between tied values of each x, rounding leaves a knot just below the one before. That changes, in turn, the
  # penalty's last bits, the interval that the penalty is taken from, and the interval that a point falls in.
  d <- data.frame(
    x1 = rep(c(-10, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 12), c(1, 2, 2, 2, 5, 9, 8, 7, 2, 3, 3, 1)),
    x2 = rep(c(-6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 12), c(1, 4, 4, 2, 4, 2, 14, 3, 5, 5, 1)),
    x3 = rep(c(-11, -3, -2, -1, 0, 1, 2, 3, 13), c(1, 3, 5, 15, 5, 6, 8, 1, 1)),
    y = 1:45 + rnorm(45)
  )
})
fit <- ppr(y ~ x1, data = d, nterms = 1, sm.method = "spline")
value(fit$alpha, 0)
value(fit$edf, 0)
value(fit$beta, 0)
fit <- ppr(y ~ x2, data = d, nterms = 1, sm.method = "spline")
value(fit$alpha, 0)
value(fit$edf, 0)
value(fit$beta, 0)
fit <- ppr(y ~ x3, data = d, nterms = 1, sm.method = "spline")
value(fit$alpha, 0)
value(fit$edf, 0)
value(fit$beta, 0)
