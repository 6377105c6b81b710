"""Random forests for regression, classification and unsupervised learning."""
