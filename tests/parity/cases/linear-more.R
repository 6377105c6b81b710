library(splines)
library(mgcv)

## case: influence
given(few <- transform(airquality[1:14, ], w = c(1, 2)))
fit <- lm(Ozone ~ Wind + Temp, data = few, weights = w, na.action = na.exclude)
value(influence(fit))
hatvalues(fit)
value(as.numeric(cooks.distance(fit)))
rstandard(fit, type = "predictive")
rstudent(fit)
value(residuals(fit, "partial"))
value(fit$effects)
logLik(fit, REML = TRUE)
draws(plot(fit, which = 1:6))

## case: glm-influence-and-profiles
fit <- glm(am ~ wt, family = binomial, data = mtcars)
confint(fit)
confint(fit, "wt", level = 0.8)
value(influence(fit))
value(rstudent(fit))
value(rstandard(fit, type = "pearson"))
value(cooks.distance(fit))
value(fit$R)
value(fit$effects)
confint(glm(mpg ~ wt + factor(cyl), family = Gamma("log"), data = mtcars))
confint(glm(am ~ 1, family = binomial, data = mtcars))
draws(plot(fit))

## case: anova-tests
small <- glm(breaks ~ wool, family = poisson, data = warpbreaks)
large <- glm(breaks ~ wool * tension, family = poisson, data = warpbreaks)
anova(large, test = "Rao")
anova(large, test = "Cp")
anova(large, test = FALSE)
anova(large, test = "F")
anova(large, small, test = "Rao")
anova(large, dispersion = 4)
anova(large, dispersion = 4, test = "F")
anova(glm(mpg ~ wt + hp, data = mtcars), dispersion = 1, test = "F")
anova(glm(mpg ~ 1, data = mtcars))
anova(glm(mpg ~ wt + I(2 * wt) + hp - 1, data = mtcars))
line <- lm(dist ~ speed, data = cars)
curve <- lm(dist ~ poly(speed, 3), data = cars)
anova(line, curve, test = "Chisq")
anova(curve, line, test = "Cp")
anova(line, curve, scale = 100)
anova(line, line, line, line, line, line, line, line, line, curve)
anova(lm(dist ~ 0, data = cars))

## case: anova-with-smooths
anova(lm(upo3 ~ sbtp, data = ozone), gam(upo3 ~ s(sbtp), data = ozone))
anova(glm(upo3 ~ sbtp, family = poisson, data = ozone), gam(upo3 ~ s(sbtp), family = poisson, data = ozone))
anova(glm(upo3 ~ sbtp, family = Gamma("log"), data = ozone), gam(upo3 ~ s(sbtp), family = Gamma("log"), data = ozone))

## case: summary-options
given({
  few <- transform(mtcars[1:7, ], w = c(0, 1, 1, 2, 1, 1, 3))
  two <- mtcars[c(1, 3), ]
})
summary(lm(mpg ~ wt + I(2 * wt) + hp, data = few, weights = w), correlation = TRUE)
print(summary(glm(mpg ~ wt, family = quasi, data = few, weights = w)), show.residuals = TRUE)
print(summary(glm(Ozone ~ Wind, family = poisson, data = airquality), correlation = TRUE), show.residuals = TRUE)
summary(glm(breaks ~ wool, family = poisson, data = warpbreaks), dispersion = 3)
print(lm(mpg ~ wt, data = mtcars), digits = 7)
summary(lm(mpg ~ wt, data = two))
summary(lm(mpg ~ 0, data = mtcars))
glm(mpg ~ 0, data = mtcars)
summary(glm(mpg ~ 0, data = mtcars))

## case: several-responses
fit <- lm(cbind(mpg, log(hp)) ~ wt + factor(am), data = mtcars)
fit
summary(fit)
value(coef(fit))
value(residuals(fit))
value(predict(fit, mtcars[1:3, ]))

## case: prediction-options
given(new <- data.frame(wt = c(2, 4, NA), cyl = c(4, 8, 6), w = c(1, 4, 2)))
fit <- lm(mpg ~ wt + factor(cyl), data = mtcars)
predict(fit, new, se.fit = TRUE, interval = "confidence")
predict(fit, new, interval = "prediction", weights = c(1, 4, 2))
predict(fit, new, interval = "prediction", pred.var = 9)
predict(fit, new, interval = "confidence", scale = 2, df = 10)
predict(fit, new, na.action = na.omit)
value(predict(fit, new, type = "terms", terms = "wt", interval = "confidence"))
value(predict(lm(mpg ~ wt + hp - 1, data = mtcars), type = "terms", se.fit = TRUE))

## case: starts-and-steps
given({
  d <- data.frame(x = 1:12, y = c(0, 0, 1, 0, 0, 1, 0, 1, 1, 1, 1, 1))
  halves <- rep(0.5, 12)
  tenths <- d$x / 10
  counts <- data.frame(x = 1:8, y = c(0, 0, 0, 1, 3, 2, 9, 14))
})
glm(am ~ wt, family = binomial, data = mtcars, trace = TRUE)
summary(glm(y ~ x, family = binomial, data = d, mustart = halves, subset = x != 5))
summary(glm(y ~ x, family = binomial, data = d, etastart = tenths))
glm(y ~ x, family = binomial("log"), data = d, start = c(-2, 0.1), control = glm.control(maxit = 8, trace = TRUE))
glm(y ~ x, family = poisson("identity"), data = counts, start = c(1, 1), maxit = 6, trace = TRUE)
summary(glm(y ~ x, family = gaussian("log"), data = counts, start = c(-1, 0.5)))
glm(dist ~ speed, family = quasi(link = power(1/3), variance = "mu"), data = cars)
binomial("cauchit")

## case: termplot
fit <- lm(mpg ~ poly(wt, 2) + factor(cyl) + log(hp), data = mtcars, subset = qsec > 15)
value(termplot(fit, plot = FALSE, se = TRUE))
draws(termplot(fit, partial.resid = TRUE, se = TRUE, rug = TRUE))
value(runif(1), 0)
draws(termplot(glm(Kyphosis ~ ns(Age, 3) + Start, family = binomial, data = kyphosis), terms = 1, col.term = "blue"))
draws(plot(lm(breaks ~ wool * tension, data = warpbreaks), which = 5))

## case: quasi-with-zeros
given({
  set.seed(2)
  counts <- data.frame(x = rnorm(100))
  counts$y <- rpois(100, exp(1 + counts$x))
})
fit <- glm(y ~ x, family = quasi(variance = "mu^2", link = "log"), data = counts)
summary(fit)

## case: single-measures-and-wald-intervals
fit <- lm(Ozone ~ Wind + Temp, data = airquality, weights = Month, na.action = na.exclude)
value(dffits(fit))
value(dfbeta(fit))
confint.default(fit, "Wind", level = 0.9)
logit <- glm(am ~ wt + I(2 * wt) + hp, family = binomial, data = mtcars)
value(dffits(logit))
value(dfbeta(logit))
confint.default(logit)
confint.default(gam(mpg ~ hp + s(wt, k = 4, bs = "cr"), data = mtcars))

## case: methods-called-by-name
fit <- lm(mpg ~ wt, data = mtcars)
logit <- glm(am ~ wt, family = binomial, data = mtcars)
summary.lm(fit)
summary.glm(logit)
value(predict.lm(fit, mtcars, interval = "confidence"))
value(predict.glm(logit, mtcars, type = "response"))
fails(summary.lm(logit), "does not apply")
fails(predict.lm(logit), "does not apply")
fails(summary.glm(gam(mpg ~ s(wt), data = mtcars)), "does not apply")
