"""What follows from a fit: tests, covariances, likelihoods and checks."""
