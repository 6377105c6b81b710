"""rpart's methods. Each says how to score a response, and what the value and tallies of a node mean."""
