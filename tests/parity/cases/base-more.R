library(stats)

## case: non-central-draws
set.seed(1)
value(rchisq(200, 3, ncp = 2), 1e-13)
value(rt(200, 4, ncp = 1.5), 1e-13)
value(rbinom(200, 1:50, c(0.1, 0.6, 0.95)), 0)
value(runif(1), 0)

## case: invalid-and-degenerate-parameters
set.seed(2)
value(rnorm(4, c(0, 1, Inf, 2), c(-1, 0, 1, 1)), 0)
value(rgamma(4, c(0, Inf, -1, 2)), 1e-13)
value(rpois(3, c(-1, 0, 2)), 0)
value(rbinom(3, c(2.5, 3, 3), c(0.5, 2, 0.5)), 0)
value(runif(c(7, 7, 7)), 0)

## case: kinds-of-generator
set.seed(3)
value(RNGkind("Mersenne-Twister"))
value(runif(2), 0)
value(RNGversion("3.5.1"))
value(sample(5000000000, 5), 0)
value(RNGkind(sample.kind = "default"))
value(sample(5000000000, 5), 0)

## case: factors
given({
  x <- c(10, 9, 100000, 9, NA, 0.5)
  s <- c("b", "A", "a", "B", "é", "e", "_x", "ø", "p", "f")
})
factor(x)
factor(s)
factor(x, levels = c(100000, 9), labels = c("big", "small"))
factor(x, labels = "L", ordered = TRUE)
factor(x, labels = c("low", "low", "high", "high"))
factor(s, exclude = c("a", "b"))

## case: cut
given(x <- c(1, 2.5, 3, NA, 1000, 20000))
cut(x, 3)
cut(x, c(-Inf, 2.5, 1234, Inf), right = FALSE)
cut(x, c(3, 1, 2.5), include.lowest = TRUE, ordered_result = TRUE)
cut(c(5, 5), 3)
cut(x, 9, dig.lab = 5)
value(cut(x, c(1, 3, 1000), labels = FALSE), 0)

## case: tables
given({
  a <- c(1, 2, 2, NA, 3)
  b <- c("u", "v", "v", "v", "u")
})
table(a, useNA = "always")
table(a, exclude = 2)
table(a, b, dnn = c("first", "second"))
table(a, b) / 3
table(cyl = mtcars$cyl, am = mtcars$am, vs = mtcars$vs)
table(warpbreaks[, 2:3])

## case: print-options
given({
  words <- matrix(c("a", NA, "ccc", "dd"), 2)
  cube <- array(c(1:11 / 4, NA), c(2, 3, 2))
  nested <- list(a = 1.5, b = list(`c d` = c("x", "y"), e = TRUE))
})
words
print(words, quote = FALSE, right = TRUE, print.gap = 3)
print(c(1, NA, 3), na.print = "-")
print(1:30, max = 10)
print(iris, max = 12)
print(iris[1:2, ], row.names = FALSE)
cube
nested

## case: summaries
given({
  d <- data.frame(flag = c(TRUE, NA, FALSE), word = c("x", "y", "z"), f = factor(c(NA, "a", "a")), big = c(123456.7, 3, NA))
  tiny <- c(1e-7, -5e-3, 3e-9, NA)
})
summary(d)
summary(tiny)
summary(d$flag)
summary(trees, digits = 3)
summary(chickwts, maxsum = 4)
print(summary(trees$Volume), digits = 7)
