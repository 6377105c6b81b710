library(mgcv)

## case: tweedie-with-zeros
given({ d <- transform(ozone, excess = pmax(upo3 - 5, 0)) })
fit <- gam(excess ~ s(sbtp) + s(dgpg), family = tw(), data = d, method = "ML")
summary(fit)
value(fit$outer.info$score.hist)
value(AIC(fit), 1e-6)

## case: nb-with-offset-and-weights
fit <- gam(y ~ s(age, k = 5) + trt + offset(log(base)), family = nb(), weights = period, data = epil)
summary(fit)
value(vcov(fit, unconditional = TRUE)[1, ], 1e-6)

## case: cauchit-ubre
summary(gam(I(upo3 > 10) ~ s(sbtp) + s(ibht), family = binomial(link = "cauchit"), data = ozone))

## case: linked-variance-components
fit <- gam(upo3 ~ s(sbtp, id = 1) + s(ibtp, id = 1) + s(hmdt, sp = 0.1) + s(dgpg), data = ozone, method = "REML")
gam.vcomp(fit)
value(sum(fit$edf2), 1e-6)

## case: year-as-linear-term
summary(gam(I(wage > 120) ~ year + I(year^2) + s(age), family = binomial, data = Wage, method = "REML"))

## case: bam-methods
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, method = "GCV.Cp"))
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = poisson, method = "ML"))
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, weights = wdsp + 1, gamma = 1.4))

## case: bam-scales
fit <- bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = Gamma(link = "log"))
summary(fit)
logLik(fit)
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = quasipoisson))
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = negbin(10)))

## case: bam-extended
fit <- bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = nb())
summary(fit)
logLik(fit)
summary(bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, family = nb(), discrete = TRUE))
summary(bam(medv ~ s(lstat) + s(rm), data = Boston, family = scat()))

## case: bam-autocorrelation
given({ first <- 1:330 %% 110 == 1 })
fit <- bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, rho = 0.4, AR.start = first)
summary(fit)
logLik(fit)
value(as.numeric(fit$std.rsd), 1e-6)
fit <- bam(upo3 ~ s(dgpg) + s(sbtp), data = ozone, rho = 0.4, family = poisson, discrete = TRUE)
summary(fit)
logLik(fit)
