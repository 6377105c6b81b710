library(MASS)
library(nnet)
library(boot)
library(splines)
library(earth)

## case: lm-tables
fit <- lm(mpg ~ wt + qsec + factor(cyl), data = mtcars)
drop1(fit)
drop1(fit, test = "F")
drop1(fit, ~ wt + qsec, test = "Chisq", scale = 5)
drop1(fit, "wt", test = "Chisq", k = 3)
add1(fit, ~ .^2 + hp + factor(gear), test = "F")
add1(fit, c("hp", "drat"), test = "Chisq")
dropterm(fit, test = "F", sorted = TRUE)
addterm(fit, ~ . + hp + drat, test = "Chisq", sorted = TRUE)
addterm(fit, ~ . + hp + drat, test = "F", scale = 4)
extractAIC(fit)
extractAIC(fit, 4, k = 3)
value(drop1(fit, test = "F"))

## case: lm-aliased-weighted
fit <- lm(mpg ~ wt + I(2 * wt) + hp + offset(drat), data = mtcars, weights = qsec)
drop1(fit, test = "F")
drop1(fit, all.cols = FALSE)
add1(fit, ~ . + I(hp + wt) + disp, test = "F")
best <- step(fit, scale = 100)
best$anova

## case: add-with-missing-values
fit <- lm(Ozone ~ Wind, data = airquality)
add1(fit, ~ . + Solar.R + Temp, test = "Chisq")
add1(glm(Ozone ~ Wind, data = airquality, family = poisson), ~ . + Solar.R + Temp, test = "Chisq")
fails(step(lm(Temp ~ Wind, data = airquality), ~ . + Ozone), "rows in use")

## case: glm-tables
fit <- glm(low ~ age + lwt + factor(race) + smoke, data = birthwt, family = binomial)
drop1(fit, test = "Rao")
drop1(fit, test = "LRT")
add1(fit, ~ .^2, test = "Rao")
addterm(fit, ~ . + ht + ui, test = "Chisq")
normal <- glm(mpg ~ wt + hp, data = mtcars)
drop1(normal, test = "Chisq")
dropterm(normal, test = "Chisq", scale = 5)
add1(normal, ~ . + qsec, test = "F")
addterm(normal, ~ . + qsec, test = "Chisq")
skewed <- glm(mpg ~ wt + hp, data = mtcars, family = Gamma)
drop1(skewed, test = "Rao")
dropterm(skewed, test = "F")
add1(skewed, ~ . + qsec, test = "F", scale = 2)
drop1(glm(carb ~ wt + hp, data = mtcars, family = quasipoisson), test = "F")
drop1(glm(cbind(ncases, ncontrols) ~ agegp + tobgp, data = esoph, family = binomial), test = "Chisq")
extractAIC(skewed, k = 4)

## case: step-lm
best <- step(lm(medv ~ ., data = Boston))
best$anova
summary(best)
anova(best)
step(lm(mpg ~ 1, data = mtcars), ~ wt * hp + qsec + factor(cyl), direction = "forward")
step(lm(Fertility ~ ., data = swiss), direction = "both", k = log(47), test = "F")
step(lm(Volume ~ ., data = trees), trace = 0)
step(lm(mpg ~ drat, data = mtcars), list(lower = ~drat, upper = ~ drat * wt * hp), steps = 2)$anova

## case: step-glm
best <- stepAIC(glm(low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv, data = birthwt, family = binomial), list(upper = ~ .^2, lower = ~1), trace = FALSE)
best$anova
step(glm(breaks ~ wool * tension, data = warpbreaks, family = Gamma), k = 6)
step(glm(Claims ~ District + Group + Age + offset(log(Holders)), data = Insurance, family = poisson), ~ .^2)
stepAIC(lm(mpg ~ wt + drat + disp, data = mtcars), ~ . + hp)$anova
fails(step(glm(carb ~ wt, data = mtcars, family = quasipoisson)), "AIC is not defined")

## case: multinom
fit <- multinom(Sat ~ Infl + Type + Cont, data = housing, weights = Freq, trace = FALSE)
dropterm(fit, test = "Chisq")
addterm(fit, ~ .^2, test = "Chisq", sorted = TRUE)
extractAIC(fit)
best <- step(fit, ~ .^2)
best$anova
step(fit, trace = 0)
stepAIC(fit, ~ .^2)$anova

## case: cv-least-squares
value(cv.glm(Boston, glm(medv ~ poly(lstat, 3) + rm, data = Boston))$delta)
value(cv.glm(Boston, glm(medv ~ poly(lstat, 3):rm, data = Boston), K = 7)$delta)
value(cv.glm(Boston, glm(medv ~ ns(lstat, 4), data = Boston, weights = rm), K = 10)$delta)
value(cv.glm(mtcars, glm(log(mpg) ~ wt + factor(cyl), data = mtcars, weights = hp), K = 5)$delta)
cv.glm(mtcars, glm(mpg ~ wt, data = mtcars), K = 13)$K
runif(1)

## case: cv-families
value(cv.glm(birthwt, glm(low ~ lwt + smoke, data = birthwt, family = binomial))$delta)
value(cv.glm(birthwt, glm(factor(low) ~ lwt + smoke, data = birthwt, family = binomial("probit")), K = 9)$delta)
value(cv.glm(esoph, glm(cbind(ncases, ncontrols) ~ agegp, data = esoph, family = binomial))$delta)
value(cv.glm(trees, glm(Volume ~ Girth, data = trees, family = Gamma("log")))$delta)
value(cv.glm(trees, glm(Volume ~ Girth, data = trees, family = Gamma))$delta)
value(cv.glm(Insurance, glm(Claims ~ Age + offset(log(Holders)), data = Insurance, family = poisson), K = 8)$delta)
value(cv.glm(mtcars, glm(am ~ wt + hp, data = mtcars, family = binomial))$delta)

## case: cv-earth
value(cv.glm(trees, earth(Volume ~ ., data = trees, keepxy = TRUE), K = 5)$delta)

## case: cv-whole-result
fit <- glm(dist ~ speed, data = cars)
runif(3)
cv.glm(cars, fit, K = 5)
