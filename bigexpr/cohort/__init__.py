"""The samples to learn from: their donors, studies and covariates."""
