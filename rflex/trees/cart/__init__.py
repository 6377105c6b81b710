"""rpart: classification and regression trees."""
