library(rpart)
library(rpart.plot)

## case: ninety-two-levels
given({
  d <- data.frame(g = factor(sample(sprintf("g%02d", 1:92), 400, TRUE), sprintf("g%02d", 1:92)), x = runif(400))
  d$y <- round(sin(as.integer(d$g)) + d$x + rnorm(400, sd = 0.3), 2)
  d$high <- factor(d$y > 0.5)
})
fit <- rpart(y ~ g + x, data = d, cp = 0.03)
value(fit$cptable, 0)
value(fit$csplit)
kind <- rpart(high ~ g + x, data = d)
value(kind$cptable, 0)
value(kind$splits, 0)

## case: information-with-fractional-weights
given(w <- round(runif(150, 1, 3), 3))
fit <- rpart(Species ~ ., data = iris, weights = w, parms = list(split = "information"), cp = 0, minsplit = 5)
value(fit$splits, 0)
value(fit$cptable, 0)

## case: weights-of-wild-sizes
given(w <- 10^runif(32, -9, 9))
fit <- rpart(mpg ~ ., data = mtcars, weights = w, cp = 0, minsplit = 4)
value(fit$splits, 0)
value(fit$cptable, 0)

## case: response-far-from-zero
fit <- rpart(I(mpg + 1e12) ~ ., data = mtcars, cp = 0, minsplit = 4)
value(fit$splits, 0)
value(fit$cptable, 0)

## case: neighbouring-doubles
given(d <- data.frame(x = rep(c(0.3, 0.1 + 0.2, 1, 1 + 2^-52), each = 8), y = rep(c(1, 5, 9, 30), each = 8) + 1:32 / 50))
fit <- rpart(y ~ x, data = d, minsplit = 4, xval = 0)
value(fit$frame, 0)
value(fit$where)

## case: ten-classes
given(d <- data.frame(a = round(runif(300), 2), b = round(runif(300), 2)))
fit <- rpart(factor(floor(5 * a) + 5 * (b > 0.4)) ~ a + b, data = d)
value(fit$splits, 0)
value(fit$cptable, 0)

## case: long-columns-with-late-ties
given({
  d <- data.frame(a = sample(1200), b = c(sample(1100), sample(1100, 100)))
  d$y <- round(sin(d$a / 200) + d$b / 900 + rnorm(1200, sd = 0.3), 1)
})
fit <- rpart(y ~ ., data = d, cp = 0.002)
value(fit$splits, 0)
value(fit$cptable, 0)

## case: matrix-terms-and-empty-rows
given(d <- transform(airquality, Day = replace(Day, 1:3, NA), Solar.R = replace(Solar.R, 1:4, NA)))
rpart(Ozone ~ poly(Temp, 2, raw = TRUE) + scale(Wind), data = d)
rpart(Ozone ~ Solar.R + Day - Day, data = d)

## case: printed-frames
fit <- rpart(Kyphosis ~ ., data = kyphosis, cp = 0.1)
fit$frame
rate <- rpart(Number ~ Start, data = kyphosis, method = "poisson")
rate$frame

## case: node-positions
given(autos <- cu.summary)
fit <- rpart(Price ~ ., data = autos, cp = 0.003)
value(plot(fit))
value(plot(fit, compress = TRUE))
value(plot(fit, uniform = TRUE, compress = TRUE, branch = 0.4))
value(plot(fit, minbranch = 1))

## case: rules-padding
given({
  d <- data.frame(x = rep(c(0, 1, 3, 50, 300, 4000), each = 10), y = rep(c(0, 7, 20, 300, 4000, 15000), each = 10))
})
fit <- rpart(y ~ x, data = d, cp = 1e-6, minsplit = 2)
rpart.rules(fit, style = "tall")
rpart.rules(prune(fit, cp = 1), style = "tall", nn = TRUE)
rpart.rules(prune(fit, cp = 1), cover = TRUE)
rpart.rules(rpart(Kyphosis ~ ., data = kyphosis), varorder = "Age")
rpart.rules(rpart(Sales ~ ., data = Carseats, cp = 0.05), clip.facs = TRUE)

## case: wording-of-rules
given(motors <- cu.summary)
fit <- rpart(Mileage ~ ., data = motors)
rpart.rules(fit, when = "if", and = "and", eq = "=", lt = "below", ge = "over", response.name = "miles", facsep = "/", cover = TRUE)
rpart.rules(fit, when = "", eq = " is in ", varlen = 3, faclen = -3)
rpart.rules(fit, style = "tall", when = "if", eq = "=", varlen = -4, faclen = 1)
rpart.predict(fit, motors[c(1, 60, 100), ], rules = TRUE, because = "as", faclen = 2)
rpart.predict(fit, motors[c(1, 60, 100), ], rules = TRUE, because = "")

## case: rules-by-share-of-all-rows
given(motors <- cu.summary)
rpart.rules(rpart(Kyphosis ~ ., data = kyphosis, minsplit = 8), extra = 9)
rpart.rules(rpart(Type ~ ., data = motors), extra = 9)
