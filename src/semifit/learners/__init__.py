"""Flexible regressions that give an `ml()` term its basis, and a model of the variance."""
