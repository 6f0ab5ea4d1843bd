"""Regressions of residuals on the covariates, which find the direction that a split tests."""
