"""The debiased score test of goodness of fit."""
