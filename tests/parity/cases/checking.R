library(MASS)
library(boot)
library(splines)
library(earth)
library(rpart)
library(rpart.plot)
library(mgcv)

## case: glm-nb
fit <- glm.nb(Days ~ Sex + Age + Eth, data = quine)
fit
summary(fit)
anova(fit)
anova(update(fit, . ~ . + Lrn), fit, update(fit, . ~ . - Age))
logLik(fit)
AIC(fit)
extractAIC(fit)
confint(fit)
value(vcov(fit))
value(list(theta = fit$theta, se = fit$SE.theta, twice = fit$twologlik))
value(predict(fit, quine[1:4, ], type = "response", se.fit = TRUE)$se.fit)
simulate(fit, 2, seed = 3)[1:4, ]
value(cv.glm(quine, fit, K = 5)$delta)

## case: glm-nb-options
summary(glm.nb(Days ~ Sex + Age, data = quine, init.theta = 2, link = "sqrt"))$coefficients
given({ d <- quine; d$w <- rep(1:2, 73); d$t <- rep(c(1, 1, 3, 2), length = 146) })
summary(glm.nb(Days ~ Eth + offset(log(t)), data = d, weights = w))

## case: glm-nb-selection
fit <- glm.nb(Days ~ Sex * Eth + Age, data = quine)
drop1(fit, test = "Chisq")
dropterm(fit, test = "Chisq")
addterm(fit, ~ . + Lrn, test = "Chisq")
step(fit)
stepAIC(fit, ~ .^2)$anova

## case: negative-binomial-family
negative.binomial(2.5)
fit <- glm(Days ~ Sex + Age, data = quine, family = negative.binomial(2.5))
summary(fit)
logLik(fit)
anova(fit, test = "Chisq")
drop1(fit, test = "Chisq")
value(simulate(fit))

## case: influence
fit <- lm(mpg ~ wt + factor(cyl), data = mtcars, weights = hp)
influence.measures(fit)
value(influence.measures(fit)$is.inf)
value(lm.influence(fit))
value(dfbetas(fit))
value(studres(fit))
sigma(fit)
coefficients(fit)
counts <- glm(carb ~ wt + hp, data = mtcars, family = poisson)
influence.measures(counts)
value(lm.influence(counts))
value(dfbetas(counts))
value(studres(counts))
value(glm.diag(counts))
skewed <- glm(mpg ~ wt, data = mtcars, family = Gamma, weights = gear)
value(glm.diag(skewed))
value(influence.measures(skewed)$infmat)
sigma(skewed)
sigma(gam(mpg ~ s(wt), data = mtcars))
sigma(lm(cbind(mpg, hp) ~ wt, data = mtcars))
gaps <- lm(Ozone ~ Wind, data = airquality, na.action = na.exclude)
value(dfbetas(gaps))

## case: simulate
value(simulate(lm(dist ~ speed, data = cars, weights = speed), 3))
value(simulate(glm(carb ~ wt, data = mtcars, family = poisson), 2, seed = 5))
value(simulate(glm(mpg ~ wt, data = mtcars, family = Gamma, weights = gear), 2))
simulate(glm(factor(am) ~ wt, data = mtcars, family = binomial), 2)
simulate(glm(cbind(ncases, ncontrols) ~ agegp, data = esoph, family = binomial), 2)[40:45, ]
value(simulate(lm(Ozone ~ Wind, data = airquality, na.action = na.exclude)))
value(simulate(gam(mpg ~ s(wt), data = mtcars), 2))
runif(1)
fails(simulate(glm(carb ~ wt, data = mtcars, family = quasipoisson)), "quasipoisson")

## case: profile
fit <- glm(mpg ~ wt, data = mtcars, family = Gamma)
profile(fit)
counts <- glm(carb ~ wt + hp, data = mtcars, family = poisson)
profile(counts, "hp", alpha = 0.05, maxsteps = 4)$hp
profile(counts, 2, test = "Rao")$wt
confint(profile(counts))
draws(plot(profile(counts)))

## case: bases
given({ x <- c(1, 2, 4, 7, 8, 13) })
poly(x, 2)
poly(x, 2, raw = TRUE)
ns(x, 3)
bs(x, df = 5, degree = 2)
value(predict(poly(x, 3), c(0, 5)))
value(predict(ns(x, knots = c(3, 7), Boundary.knots = c(0, 10)), c(0, 15)))
value(predict(bs(x, 4, intercept = TRUE), c(2, 5)))
poly(x, sqrt(x), degree = 2)

## case: model-frame
model.frame(lm(log(Volume) ~ Girth, data = trees, weights = Height, subset = Height > 80))
model.frame(Ozone ~ log(Wind), data = airquality, subset = Day < 3)
model.frame(earth(Volume ~ ., data = trees))[1:3, ]

## case: rpart-predict
fit <- rpart(Kyphosis ~ ., data = kyphosis)
rpart.predict(fit, kyphosis[1:4, ], nn = TRUE)
rpart.predict(fit, kyphosis[1:4, ], rules = TRUE)
rpart.predict(fit, kyphosis[1:4, ], type = "class", nn = TRUE)
rpart.predict(fit, kyphosis[1:2, ])
rpart.predict(rpart(mpg ~ ., data = mtcars), mtcars[1:5, ], nn = TRUE, rules = TRUE)
rpart.predict(rpart(Sepal.Length ~ ., data = iris), iris[c(1, 60, 120), ], rules = TRUE)
rpart.predict(rpart(survived ~ ., data = etitanic, method = "class"), etitanic[c(1, 2, 3, 700), ], type = "class", rules = TRUE)
draws(post(fit, filename = ""))

## case: residual-plots
draws(plotres(lm(O3 ~ ., data = ozone1)))
draws(plotres(rpart(O3 ~ ., data = ozone1), which = 3))
draws(plotd(glm(survived ~ sex + age, data = etitanic, family = binomial), hist = TRUE))
draws(plotd(earth(Species ~ ., data = iris)))

## case: earth-trace
given({ w <- rep(1:2, length = 31) })
fit <- earth(Volume ~ Girth + Height, data = trees, weights = w, subset = trees$Height > 70, trace = 1)
fit <- earth(Volume + Height ~ Girth, data = trees, trace = 1)
