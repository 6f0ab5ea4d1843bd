"""Tests on a matrix of observations: its mean, and whether it has clusters."""
