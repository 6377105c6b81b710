"""Links and families as objects: variance, deviance, derivatives, likelihood, quantiles and draws."""
