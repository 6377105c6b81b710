library(mgcv)
library(earth)
library(nnet)
library(rpart)
library(rpart.plot)
library(randomForest)

## case: car-seat-sales
given({
  seats <- transform(Carseats, High = factor(ifelse(Sales > 8, "Yes", "No")), Sales = NULL)
})
set.seed(2)
rows <- sample(nrow(seats), 250)
train <- seats[rows, ]
test <- seats[-rows, ]
table(train$High)
logistic <- glm(High ~ Price + ShelveLoc + Advertising + Age + CompPrice, family = binomial, data = train)
print(summary(logistic), digits = 3)
table(predict(logistic, test, type = "response") > 0.5, test$High)
full <- rpart(High ~ ., data = train, cp = 0.005, minbucket = 4)
printcp(full)
draws(plotcp(full, upper = "splits", col = "red"))
best <- full$cptable[which.min(full$cptable[, "xerror"]), "CP"]
tree <- prune(full, cp = best)
tree
round(tree$variable.importance, 1)
rpart.rules(tree, cover = TRUE)
rpart.rules(tree, extra = 4)
rpart.rules(tree, extra = 9, style = "tall")
rpart.rules(tree, style = "tallw")
draws(rpart.plot(tree, type = 4, extra = 104, box.palette = "GnBu", branch.lty = 3, nn = TRUE))
draws(prp(tree, type = 2, split.box.col = "lightgray", split.round = 0.5))
predict(tree, test[1:3, ], type = "matrix")
guess <- predict(tree, test, type = "class")
table(predicted = guess, observed = test$High)
value(mean(guess == test$High))
draws(plotmo(tree, type = "prob", nresponse = "Yes", trace = -1))
forest <- randomForest(High ~ ., data = train, ntree = 75, importance = TRUE, proximity = TRUE, classwt = c(No = 1, Yes = 2))
forest
round(importance(forest), 2)
draws(varImpPlot(forest, n.var = 6, color = "blue", pch = 19))
draws(partialPlot(forest, train, "Price", "Yes"))
draws(plot(outlier(forest), type = "h"))
table(predicted = predict(forest, test), observed = test$High)
bagged <- update(forest, mtry = 10, ntree = 25, classwt = NULL, proximity = FALSE)
bagged$confusion
value(predict(bagged, test[1:5, ], type = "prob"))
stumps <- rpart(High ~ ., data = train, maxdepth = 1, parms = list(split = "information"))
stumps
value(runif(1))

## case: baseball-salaries
given({
  players <- with(na.omit(Hitters), data.frame(Salary, Years, Hits, Walks, CRuns, PutOuts, Division))
})
set.seed(11)
rows <- sample(nrow(players), 190)
train <- players[rows, ]
test <- players[-rows, ]
summary(train)
straight <- lm(log(Salary) ~ ., data = train)
coef(summary(straight))
smooth <- gam(log(Salary) ~ s(Years, bs = "cr") + s(Hits) + s(log(CRuns)) + PutOuts + Division, data = train, method = "REML")
summary.gam(smooth)
draws(plot(smooth, pages = 1, residuals = TRUE, scheme = 1, jit = TRUE))
k.check(smooth)
smaller <- update(smooth, . ~ . - PutOuts - Division)
AIC(straight, smaller, smooth)
anova(smaller, smooth, test = "F")
surface <- gam(Salary ~ te(Years, Hits, k = 4), family = Gamma(link = "log"), data = train)
surface
draws(vis.gam(surface, theta = -35, shade = 0.4, expand = 0.6, ticktype = "detailed"))
value(predict.gam(surface, test[1:4, ], type = "response", se.fit = TRUE), 1e-5)
mars <- earth(log(Salary) ~ ., data = train, degree = 2, nfold = 3, trace = 0.5)
summary(mars, digits = 3, style = "pmax")
evimp(mars)
draws(plot(mars, which = c(1, 3), pt.col = "gray"))
draws(plotmo(mars, degree2 = FALSE, all1 = TRUE, pmethod = "apartdep"))
draws(plotmo(mars, pt.col = "red", npoints = 60, pt.cex = 0.5, persp.theta = 30, trace = -1))
additive <- earth(log(Salary) ~ ., data = train, nfold = 4, pmethod = "cv")
additive
ranked <- lm(log(Salary) ~ rank(CRuns) + unclass(Division), data = train)
ranked
line <- smooth.spline(train$Years, log(train$Salary), df = 4)
value(predict(line, c(1, 5, 10))$y, 1e-5)
local <- loess(log(Salary) ~ Years + Hits, data = train, span = 0.6)
local
truth <- log(test$Salary)
value(mean((truth - predict(straight, test))^2))
value(mean((truth - predict(smooth, test))^2), 1e-5)
value(mean((truth - predict(mars, test))^2))
value(mean((truth - predict(additive, test))^2))
value(runif(1))

## case: fuel-economy
given({
  autos <- with(Auto, data.frame(mpg, weight, horsepower, year, origin = factor(origin, labels = c("US", "Europe", "Japan"))))
  autos[2:4] <- scale(autos[2:4])
})
set.seed(5)
group <- sample(2, nrow(autos), replace = TRUE, prob = c(0.7, 0.3))
table(group)
train <- autos[group == 1, ]
test <- autos[group == 2, ]
straight <- lm(log(mpg) ~ ., data = train)
anova(straight)
ridges <- ppr(log(mpg) ~ ., data = train, nterms = 2, max.terms = 3)
summary(ridges)
draws(plot(ridges, col = "blue"))
splines <- update(ridges, nterms = 1, max.terms = 1, sm.method = "spline", df = 4)
splines
round(splines$alpha, 3)
net <- nnet(log(mpg) ~ ., data = train, size = 2, decay = 0.05, linout = TRUE, skip = TRUE, maxit = 40)
summary(net)
draws(plotmo(net, degree2 = FALSE, smooth.col = 2, smooth.lwd = 2, trace = -1))
wider <- update(net, size = 4, trace = FALSE)
wider
value(wider$wts, 1e-5)
truth <- log(test$mpg)
value(mean((truth - predict(straight, test))^2))
value(mean((truth - predict(ridges, test))^2), 1e-5)
value(mean((truth - predict(splines, test))^2), 1e-5)
value(mean((truth - predict(net, test))^2), 1e-5)
value(mean((truth - predict(wider, test))^2), 1e-5)
draws(plot(truth, predict(net, test), pch = 19, xlab = "Observed", ylab = "Predicted"))
logit <- multinom(origin ~ weight + year, data = train, trace = FALSE)
summary(logit, digits = 3)
richer <- update(logit, . ~ . + horsepower)
AIC(logit, richer)
value(exp(coef(richer)), 1e-5)
table(predicted = predict(richer, test), observed = test$origin)
classifier <- nnet(origin ~ weight + horsepower + year, data = train, size = 3, decay = 0.1, maxit = 50, trace = FALSE)
classifier
guess <- predict(classifier, test, type = "class")
table(predicted = guess, observed = test$origin)
value(mean(guess == test$origin))
round(predict(classifier, test[1:3, ]), 3)
value(runif(1))
