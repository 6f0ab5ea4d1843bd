"""Hunters on arrays: the interaction dictionary, the forest, and scikit-learn regressors."""
