library(stats)

## case: lowess-ties-and-exact-fits
value(lowess(mtcars$cyl, mtcars$mpg, f = 0.2))
value(lowess(cars$speed, cars$dist, f = 0.1))
value(lowess(cars))
value(lowess(cars$dist))

## case: supsmu-bits
value(supsmu(mtcars$wt, mtcars$mpg, bass = 5), 0)
value(supsmu(mtcars$hp, mtcars$mpg, wt = mtcars$drat), 0)

## case: spline-edges
x <- cars$speed
y <- cars$dist
smooth.spline(x, y, spar = 0.1, df = 4)
smooth.spline(cars, w = y)
fit <- smooth.spline(x, y, all.knots = c(-0.2, 0.3, 0.5, 0.7, 1.4), df = 4)
fit
value(predict(fit, c(4, 12.5, 25)))
value(predict(smooth.spline(x, y, df = 6), c(0, 4, 10, 10.5, 25, 30), deriv = 3))

## case: loess-parametric
fit <- loess(mpg ~ wt + hp, data = mtcars, parametric = "wt", drop.square = "wt")
summary(fit)
value(fitted(fit))
value(fit$two.delta)

## case: loess-approximate-trace
summary(loess(mpg ~ wt, data = mtcars, trace.hat = "approximate"))
given(d <- quakes[1:300, ])
loess(stations ~ lat + long + mag, data = d, span = 0.4, degree = 1, trace.hat = "approximate")
loess(stations ~ lat + long + depth + mag, data = d, span = 0.2, degree = 1, trace.hat = "approximate")

## case: loess-anova
anova(loess(mpg ~ wt, data = mtcars, span = 0.5), loess(mpg ~ wt + hp, data = mtcars, degree = 1))

## case: loess-singular-and-constant
fit <- loess(mpg ~ cyl, data = mtcars)
fit
value(fitted(fit))
value(fitted(loess(mpg ~ wt, data = mtcars, degree = 0)))

## case: loess-three-predictors-robust
fit <- loess(perm ~ area + peri + shape, data = rock, family = "symmetric", statistics = "exact", degree = 1)
summary(fit)
value(predict(fit, rock[1:5, ], se = TRUE))

## case: loess-small-span
given(d <- data.frame(x = runif(150), y = rnorm(150)))
value(fitted(loess(y ~ x, data = d, span = 0.06, degree = 1)))
value(fitted(loess(y ~ x, data = d, span = 0.1, cell = 0.01)))
