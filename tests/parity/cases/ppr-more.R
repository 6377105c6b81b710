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
