"""Neural networks with one hidden layer, and multinomial regression: R's package nnet."""
